"""Every default that a user can override, in one place. docs/configuration.md says how to set each.

Periods are in seconds, as they are in wakeline.toml. Limits that cannot be changed are in `wakeline_contracts.limits`.
"""

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR

# --- The swarm and its host

SWARM = "default"
CONFIG_FILE = "wakeline.toml"
CONCURRENCY = 8
"""Episodes at once on one host, besides the operator's."""
HTTP_HOST = "127.0.0.1"
HTTP_PORT = 8425
HTTP_RATE = 100
"""Requests a second for each token."""

# --- Clients

RECEIPT_WAIT = 5.0
"""How long a send waits for its receipt."""
PATIENCE = 1.0
"""How long a send keeps trying while Redis cannot be reached."""
HISTORY_SHOWN = 100
"""How many of a task's history entries are returned."""

# --- Triggers

COMMAND_TIMEOUT = HOUR
WEBHOOK_TIMEOUT = 30
NOTIFY_TIMEOUT = MINUTE
A2A_TIMEOUT = 5 * MINUTE
"""How long an A2A agent may take to say that it has a message. The work itself has no limit."""
REMOTE_POLL = 15
"""The longest gap between two looks at a remote task."""
EPISODES_PER_DAY = 200
APPROVAL_WAIT = 10 * MINUTE
"""How long an episode stays alive for an approval. The approval itself stays open."""

# --- When the operator is told

REMINDERS = (15 * MINUTE, HOUR, 4 * HOUR, DAY)
"""The ages of a block at which the operator is reminded. The last one repeats."""
UNHANDLED_PING = 15 * MINUTE
"""How long a waking ping may lie with no episode running."""
SILENT_TASK = HOUR
"""How long an active task's assignee may say nothing."""
DEAD_LETTER_COUNT = 20
DEAD_LETTER_WINDOW = 15 * MINUTE
"""That many dead letters within this period are a storm."""
REFUSAL_WINDOW = 15 * MINUTE
"""The gap between one sender's `refused` pings for one reason."""

# --- When an episode starts

SETTLE = 2
"""The lull in pings after which a wake starts, so that a burst costs one episode."""
SETTLE_LIMIT = 10
"""The longest wait for that lull."""
FLOOD_GAP = 4
"""The wait between the operator's episodes in a flood, after the first few."""
LEASE = 15
"""How long after its host's last sign of life an episode counts as dead."""
RETRIES = (5, 20, MINUTE, 3 * MINUTE)
"""The delays after failures in a row. The last one repeats."""
TRY_LATER = MINUTE
"""The first delay after exit code 75 or status 429. It doubles, up to HELD_RETRY."""
HOLD_AFTER = 5
"""The failures in a row that hold an agent."""
HELD_RETRY = HOUR
SPACE_AFTER = 5
"""The episodes in a row without progress that start the spacing."""
SPACING_MIN = MINUTE
SPACING_MAX = 30 * MINUTE
REST = HOUR
"""The pause that ends the spacing."""

# --- Channels

TELEGRAM_SERVER = "https://api.telegram.org"
NTFY_SERVER = "https://ntfy.sh"

# --- Retention

KEEP_RECEIPTS = 7 * DAY
"""Also how long a duplicate is recognised."""
KEEP_SPAM = 7 * DAY
KEEP_CONVERSATION = HOUR
"""For an agent with no open task, from its last episode."""
KEEP_LOGS = 7 * DAY
KEEP_TASKS = 30 * DAY
"""From when a task ends."""
