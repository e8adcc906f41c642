-- Reads the timers that are due, each with its task, and the facts about each agent whose wake is due.
-- Timers are due only up to the horizon, since a message that is still in intake may come before them.

local horizon, most_timers, most_agents, keep_unused, rq_prefix = unpack(ARGV)

-- The worker's sign of life. It is rationed, because every write may cost a sync to disk.
local worker_seen, parked_cursor, last_id, told, kept =
  unpack(redis.call('HMGET', META, 'worker-seen', 'parked-cursor', 'last-id', 'failures-told', 'failures-kept'))
if math.abs(now - tonumber(worker_seen or 0)) > 2000 then
  redis.call('HSET', META, 'worker-seen', now, 'parked-cursor', check_parked(parked_cursor, rq_prefix))
end

local soonest, timers, agents = next_due(), {}, {}
if soonest and soonest <= now then
  local due = redis.call('ZRANGE', PREFIX .. 'timers', '-inf', horizon, 'BYSCORE', 'LIMIT', 0, most_timers, 'WITHSCORES')
  for i = 1, #due, 2 do
    local task_id = string.sub(due[i], #'task:' + 1)
    timers[#timers + 1] = { due[i], tonumber(due[i + 1]), redis.call('HGET', PREFIX .. 'tasks', task_id) }
  end

  local function look_at(agent)
    ensure_type(PREFIX .. 'wake:' .. agent, 'stream')
    ensure_type(PREFIX .. 'lease:' .. agent, 'hash')
    local row, is_sure = agent_row(agent)
    if is_sure then agents[#agents + 1] = row end -- otherwise it stays due, and the next turn gets further
  end

  local seen = {}
  local function add(agent)
    if seen[agent] then return end
    seen[agent] = true
    if not (pcall(look_at, agent) or put_off_if_denied(agent)) then look_at(agent) end -- again, for its error
  end
  for _, index in ipairs(most_agents == '0' and {} or { 'wake-by', 'settled-at' }) do
    -- However many agents are due, the operator does not wait behind them.
    if operator and tonumber(redis.call('ZSCORE', PREFIX .. index, operator) or now + 1) <= now then add(operator) end
    for _, agent in ipairs(redis.call('ZRANGE', PREFIX .. index, '-inf', now, 'BYSCORE', 'LIMIT', 0, most_agents)) do
      add(agent)
    end
  end
end

-- A load that considers no wakes runs ahead of a commit, which may be about to tell of the same failures.
local failures = told ~= kept and most_agents ~= '0' and untold_failures(tonumber(told or 0), tonumber(kept or 0)) or {}

local unused = {}
if most_agents ~= '0' then
  unused = redis.call('ZRANGE', PREFIX .. 'last-used', '-inf', now - keep_unused, 'BYSCORE', 'LIMIT', 0, most_agents)
end

return { now, last_id, soonest, timers, { agents, notes_on(agents) }, maybe_held(), renamed, failures, operator, unused }
