-- Starts every script. KEYS[1] is the swarm's `meta` hash; the swarm's other keys share its prefix.
-- The rules are in Python. A script reads, writes, and checks only what must hold at the very instant of a write.

local META = KEYS[1]
local PREFIX = string.sub(META, 1, -5)

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- The bounds, as in rules/pacing/schedule.py, within which an agent that holds a ticket is looked at again.
local SOONEST_LOOK, LATEST_LOOK = 3000, 20000

local function type_of(key)
  return redis.call('TYPE', key)['ok']
end

-- A key of the wrong type is renamed, never deleted, and `wakeline doctor` names it.
local renamed = {}
local function set_aside(key)
  local name = key .. ':set-aside:' .. now
  redis.call('RENAME', key, name)
  redis.pcall('SADD', PREFIX .. 'set-aside', name)
  renamed[#renamed + 1] = name
end

local function ensure_type(key, wanted)
  local found = type_of(key)
  if found ~= wanted and found ~= 'none' then set_aside(key) end
end

ensure_type(META, 'hash')
local format, version, clock_offset, operator =
  unpack(redis.call('HMGET', META, 'format', 'version', 'clock-offset', 'operator'))
if format and (tonumber(format) or math.huge) > FORMAT then
  return redis.error_reply('NEWFORMAT ' .. format)
end
clock_offset = tonumber(clock_offset or 0) -- moved only by wakeline.testing
now = now + clock_offset

-- The `paused` hash has the end of each pause under an agent's name or '*', and the time of each kill under KILL + that.
local KILL = 'kill '

-- The later of an agent's own time and everyone's. Pausing everyone leaves the operator reachable.
local function pause_time(kind, agent)
  local own, everyone = unpack(redis.call('HMGET', PREFIX .. 'paused', kind .. agent, kind .. '*'))
  if agent == operator then everyone = 0 end
  return math.max(tonumber(own or 0), tonumber(everyone or 0))
end

local function paused_until(agent) return pause_time('', agent) end
local function killed_at(agent) return pause_time(KILL, agent) end

-- The agents under a pause, and '*'. A kill's time is never ahead of now, so it is left out.
local function paused_names()
  local fields, names = redis.call('HGETALL', PREFIX .. 'paused'), {}
  for i = 1, #fields, 2 do
    if tonumber(fields[i + 1]) > now then names[#names + 1] = fields[i] end
  end
  return names
end

-- All whose wake may be withheld, so that receipts need ask about nobody else.
local function maybe_held()
  local names = paused_names()
  for _, agent in ipairs(redis.call('ZRANGE', PREFIX .. 'limited', now, '+inf', 'BYSCORE')) do
    names[#names + 1] = agent
  end
  return names
end

-- Returns a queue entry's ping if it is a waking one. A quiet one is not worth decoding.
local function waking_ping(entry)
  local json = entry[2][2]
  if string.match(json, '"wake":(%a+)') ~= 'true' then return nil end
  local ok, ping = pcall(cjson.decode, json)
  if ok and type(ping) == 'table' and ping.wake == true then return ping end
end

-- Redis does nothing else while a script runs, so all the walks of one script share a budget.
local bytes_left, COST_OF_AN_ENTRY = 3 * 1024 * 1024, 1024
local LONGEST_PAGE = 8 -- any entry may be 1 MiB, however small those before it were

local function fetch(queue, first, last, count)
  local page = redis.call('XRANGE', queue, first, last, 'COUNT', count)
  for _, entry in ipairs(page) do bytes_left = bytes_left - #entry[2][2] - COST_OF_AN_ENTRY end
  return page
end

local function is_queued(queue, id)
  return fetch(queue, id, id, 1)[1] ~= nil
end

-- Visits the entries after an id, until `visit` returns true. Returns false if the budget ran out first.
local function walk(queue, after, visit)
  local count = 1
  while bytes_left > 0 do
    local page = fetch(queue, '(' .. after, '+', count)
    for _, entry in ipairs(page) do
      if visit(entry) then return true end
      after = entry[1]
    end
    if #page < count then return true end
    count = LONGEST_PAGE
  end
  return false
end

-- Returns the id or false, and whether that is sure. If it is not, a later call gets further: a long run of quiet pings
-- is walked only once, since its end is noted in `quiet-until`.
local function oldest_waking_id(agent)
  if bytes_left <= 0 then return false, false end
  local queue, noted = PREFIX .. 'wake:' .. agent, redis.call('HGET', PREFIX .. 'quiet-until', agent)
  if noted and not is_queued(queue, noted) then noted = false end -- it may be another queue by now
  local found, last_quiet, bytes_before = false, false, bytes_left
  local is_sure = walk(queue, noted or '0-0', function(entry)
    if waking_ping(entry) then found = entry[1] else last_quiet = entry[1] end
    return found
  end)
  if last_quiet and (not is_sure or bytes_before - bytes_left > 64 * 1024) then
    redis.call('HSET', PREFIX .. 'quiet-until', agent, last_quiet)
  end
  return found, is_sure
end

-- A lease that has run out and been booked as a failure stays, in case its host returns, but stands in nobody's way.
local function is_leased(agent)
  local lease = PREFIX .. 'lease:' .. agent
  if type_of(lease) ~= 'hash' then return false end
  local given_up, held_until, ended = unpack(redis.call('HMGET', lease, 'given-up', 'until', 'ended'))
  return not given_up or ended or tonumber(held_until or 0) > now
end

-- How an agent's queue, pause and lease stand, for `store.agents.facts_and_pacing`.
-- It also returns whether that is sure, as `oldest_waking_id` does.
local function agent_row(agent)
  local queue, lease = PREFIX .. 'wake:' .. agent, PREFIX .. 'lease:' .. agent
  local depth, waking_id, is_sure, operator_mail = 0, false, true, false
  if redis.pcall('TYPE', queue)['ok'] == 'stream' then -- one that this user may not read counts as empty
    depth, waking_id, is_sure = redis.call('XLEN', queue), oldest_waking_id(agent)
    local mail_id = redis.call('HGET', PREFIX .. 'operator-mail', agent)
    if mail_id and is_sure and is_queued(queue, mail_id) then operator_mail = mail_id end
  end
  local lease_fields = is_leased(agent) and redis.call('HGETALL', lease) or {}
  return { agent, depth, waking_id, operator_mail, paused_until(agent), lease_fields }, is_sure
end

-- The rest of what the wake verdict needs, for those rows: one list for each thing that is noted about an agent.
-- `store.agents` reads them in this order. Callers keep to a few hundred rows, well below the limit of `unpack`.
local function notes_on(rows)
  if #rows == 0 then return {} end
  local function from(hash, kind)
    local fields = {}
    for i, row in ipairs(rows) do fields[i] = kind and kind .. row[1] or row[1] end
    return redis.call('HMGET', PREFIX .. hash, unpack(fields))
  end
  return {
    from('pacing'), from('tickets'), from('progress'), from('words'), from('woke-others'), from('told-operator'),
    from('work'), from('work', 'distress:'), from('work', 'any:'),
  }
end

local function next_due()
  local soonest = false
  for _, name in ipairs({ 'timers', 'wake-by', 'settled-at' }) do
    local at = tonumber(redis.call('ZRANGE', PREFIX .. name, 0, 0, 'WITHSCORES')[2] or '')
    if at and (not soonest or at < soonest) then soonest = at end
  end
  return soonest
end

-- An entry with no message: it makes an idle worker look.
local function tell_worker(control)
  ensure_type(PREFIX .. 'intake', 'stream')
  redis.call('XADD', PREFIX .. 'intake', '*', 'wakeline:control', control)
end

