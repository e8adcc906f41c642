-- Starts every script. KEYS[1] is the swarm's `meta` hash; all other keys share its prefix, and so its slot.
-- Scripts check conditions and apply writes. They decide nothing, and treat payloads as opaque.

local META = KEYS[1]
local PREFIX = string.sub(META, 1, -5)

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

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
local meta = redis.call('HMGET', META, 'format', 'version', 'clock-offset', 'operator')
if meta[1] and (tonumber(meta[1]) or math.huge) > FORMAT then
  return redis.error_reply('NEWFORMAT ' .. meta[1])
end
local version = meta[2]
local clock_offset = tonumber(meta[3] or 0) -- moved only by wakeline.testing
now = now + clock_offset

-- Pausing everyone leaves the operator reachable.
local function pause_field(prefix, agent)
  local times = redis.call('HMGET', PREFIX .. 'paused', prefix .. agent, prefix .. '*')
  return math.max(tonumber(times[1] or 0), agent ~= meta[4] and tonumber(times[2] or 0) or 0)
end

local function oldest_waking_id(agent)
  local from, count = '-', 2
  while true do
    local page = redis.call('XRANGE', PREFIX .. 'wake:' .. agent, from, '+', 'COUNT', count)
    for _, entry in ipairs(page) do
      if string.sub(entry[2][2], 1, 18) == '{"v":1,"wake":true' then return entry[1] end
    end
    if #page < count then return false end
    from, count = '(' .. page[#page][1], math.min(count * 4, 128)
  end
end

local function next_due()
  local soonest = false
  for _, name in ipairs({ 'timers', 'wake-by', 'settled-at' }) do
    local at = tonumber(redis.call('ZRANGE', PREFIX .. name, 0, 0, 'WITHSCORES')[2] or '')
    if at and (not soonest or at < soonest) then soonest = at end
  end
  return soonest
end

-- An entry with no message: it makes a blocked worker look.
local function tell_worker(control)
  ensure_type(PREFIX .. 'intake', 'stream')
  redis.call('XADD', PREFIX .. 'intake', '*', 'wakeline:control', control)
end

