-- Applies every effect of a batch, or none.
-- ARGV: the version that was read ('' for no condition), the new version, the number of keys to check,
-- each key with its type, then groups of: a command, its number of arguments, the number of calls, all their arguments.

local expected, checked = ARGV[1], tonumber(ARGV[3])
if expected ~= '' and expected ~= version then return false end

-- Redis rolls nothing back, so whatever could fail is settled before the first write.
local at = 4
for _ = 1, checked do
  ensure_type(ARGV[at], ARGV[at + 1])
  at = at + 2
end
if expected ~= '' then redis.call('HSET', META, 'version', ARGV[2]) end

local errors = {}

local function recover(command, arguments, failure)
  if command == 'XADD' then -- someone else wrote a higher id; the entry matters more than its id
    arguments[2] = '*'
    if type(redis.pcall(command, unpack(arguments))) == 'string' then return end
  end
  errors[#errors + 1] = command .. ' ' .. arguments[1] .. ': ' .. failure['err']
end

-- Two writes depend on what is in Redis at this instant, and so cannot be plain commands.
local special = {}

-- Dead-letters an entry that is too large for the worker to hold. Arguments: its intake id, then those of XADD.
function special.bury(intake_id, ...)
  local entry = redis.call('XRANGE', PREFIX .. 'intake', intake_id, intake_id)[1]
  local fields, arguments = {}, { ... }
  for i = 1, entry and #entry[2] or 0, 2 do fields[entry[2][i]] = entry[2][i + 1] end
  fields['wakeline:control'] = nil
  arguments[#arguments + 1] = fields['envelope'] or cjson.encode(fields)
  local reply = redis.pcall('XADD', unpack(arguments))
  if type(reply) == 'table' then recover('XADD', arguments, reply) end
end

-- Makes an agent due, unless it holds a ticket: the episode that it is about to start takes the new ping too.
function special.due(agent, deadline, settled)
  if redis.call('HEXISTS', PREFIX .. 'tickets', agent) == 1 then return end
  redis.call('ZADD', PREFIX .. 'wake-by', 'LT', deadline, agent)
  if settled ~= '' then redis.call('ZADD', PREFIX .. 'settled-at', settled, agent) end
end

local call, argv, unpack, type, last = redis.pcall, ARGV, unpack, type, #ARGV
while at <= last do
  local command, width = argv[at], tonumber(argv[at + 1])
  local own, first = special[command], at + 3
  at = first + width * argv[at + 2]
  for i = first, at - 1, width do
    if own then
      own(unpack(argv, i, i + width - 1))
    else
      local reply = call(command, unpack(argv, i, i + width - 1))
      if type(reply) == 'table' and reply['err'] then recover(command, { unpack(argv, i, i + width - 1) }, reply) end
    end
  end
end

local ok, soonest = pcall(next_due)
return { ok and soonest and soonest - now or false, renamed, errors }
