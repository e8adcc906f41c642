-- Applies every effect of a batch, or none.
-- ARGV: the version that was read ('' for no condition), the new version,
-- then groups of: a command, its number of arguments, the number of calls, all their arguments.

local expected_version, new_version = ARGV[1], ARGV[2]
if expected_version ~= '' then
  if expected_version ~= version then return false end
  redis.call('HSET', META, 'version', new_version)
end

-- Redis rolls nothing back, so from here on nothing may stop the script: what makes a write fail is mended on the spot.
local errors, fatal, unreached, must_tell = {}, {}, nil, false

local function failed(reply)
  return type(reply) == 'table' and reply['err']
end

local function give_up(cause, command, key, ...)
  errors[#errors + 1] = command .. ' ' .. key .. ': ' .. cause
  local agent = string.sub(key, 1, #PREFIX + 5) == PREFIX .. 'wake:' and string.sub(key, #PREFIX + 6)
  local lost = command == 'XADD' and (agent or key == PREFIX .. 'dead') and select(-1, ...)
  if lost and agent then
    unreached = unreached or {}
    unreached[agent] = true
  end
  local ok, kept = pcall(keep_failure, command, key, cause, lost)
  must_tell = must_tell or (ok and kept)
  if not ok or is_vital(key) then fatal[#fatal + 1] = errors[#errors] end
end

local function recover(reply, command, key, ...)
  if string.find(tostring(reply['err']), 'WRONGTYPE', 1, true) then
    pcall(set_aside, key)
    reply = redis.pcall(command, key, ...)
  elseif command == 'XADD' then -- someone else wrote a higher id; the entry matters more than its id
    reply = redis.pcall(command, key, '*', select(2, ...))
  end
  if not failed(reply) then return reply end
  give_up(tostring(reply['err']), command, key, ...)
  return {}
end

local function surely(...)
  local reply = redis.pcall(...)
  if failed(reply) then return recover(reply, ...) end
  return reply
end

-- What no plain command does.
local special = { ensure_type = ensure_type }

-- Calls a command, plain or special, whose arguments are a JSON list of texts.
function special.from_json(command, json)
  if special[command] then return special[command](unpack(cjson.decode(json))) end
  surely(command, unpack(cjson.decode(json)))
end

-- Returns each name with the same value beside it. `name_at` is 1 if the name comes first, and 2 if the value does.
local function paired(names, name_at, value)
  local flat = {}
  for i = 1, #names do
    flat[2 * i - 1], flat[2 * i] = value, value
    flat[2 * i - 2 + name_at] = names[i]
  end
  return unpack(flat)
end

function special.note_all(key, value, ...) surely('HSET', key, paired({ ... }, 1, value)) end
function special.score_all(key, score, ...) surely('ZADD', key, paired({ ... }, 2, score)) end

-- Like MSET, with a prefix for the keys and a lifetime for them all.
function special.set_expiring(prefix, milliseconds, ...)
  local arguments = { ... }
  for i = 1, unreached and prefix == PREFIX .. 'receipt:' and #arguments or 0, 2 do
    local is_new = string.sub(arguments[i], 1, 1) == ':' -- the others are earlier receipts, displaced
    if is_new then arguments[i + 1] = without_agents(arguments[i + 1], unreached) end
  end
  for i = 1, #arguments, 2 do surely('SET', prefix .. arguments[i], arguments[i + 1], 'PX', milliseconds) end
end

-- Hands a receipt to the sender who waits for it.
function special.reply(key, receipt)
  surely('RPUSH', key, unreached and without_agents(receipt, unreached) or receipt)
end

-- Copies an entry to another stream under the same id, if it is still there. A `ping` other than '' replaces its own.
function special.carry(source, id, target, ping)
  local entry = surely('XRANGE', source, id, id)[1]
  if not entry then return end
  if ping ~= '' then entry[2][2] = ping end
  surely('XADD', target, id, unpack(entry[2]))
end

-- These three are for an agent's new name. Whatever that name has already, it keeps.
function special.move_field(key, old, new)
  local value = surely('HGET', key, old)
  if type(value) == 'string' and not surely('HGET', key, new) then surely('HSET', key, new, value) end
  surely('HDEL', key, old)
end

function special.move_key(old, new)
  if type_of(old) ~= 'none' and type_of(new) == 'none' then surely('RENAME', old, new) end
end

-- The host of a running episode knows only the old name, so it is left a forwarding address.
function special.move_lease(old, new, milliseconds)
  local lease = PREFIX .. 'lease:' .. old
  if type_of(lease) ~= 'hash' then return end
  if is_leased(new) then return surely('DEL', lease) end -- two agents have become one, which has one episode
  surely('SET', PREFIX .. 'lease-moved:' .. (surely('HGET', lease, 'token') or ''), new, 'PX', milliseconds)
  surely('RENAME', lease, PREFIX .. 'lease:' .. new)
end

-- Dead-letters an entry that is too large for the worker to hold. Arguments: its intake id, then those of XADD.
function special.copy_oversized(intake_id, ...)
  local entry = surely('XRANGE', PREFIX .. 'intake', intake_id, intake_id)[1]
  local fields, arguments = {}, { ... }
  for i = 1, entry and #entry[2] or 0, 2 do fields[entry[2][i]] = entry[2][i + 1] end
  fields['wakeline:control'] = nil
  arguments[#arguments + 1] = fields['envelope'] or cjson.encode(fields)
  surely('XADD', unpack(arguments))
end

-- Puts a job on an agent's RQ queue, if that has none. The other arguments are the job's fields.
function special.ring(agent, rq_queue, job_id, ...)
  local found = surely('TYPE', rq_queue)['ok']
  if found == 'list' then return end
  if found and type(surely('RPUSH', rq_queue, job_id)) == 'number' then
    surely('HSET', 'rq:job:' .. job_id, ...)
    surely('SADD', 'rq:queues', rq_queue)
  elseif agent == operator then -- no alert would be heard
    fatal[#fatal + 1] = errors[#errors]
  end
end

-- Deletes an agent's queue if it is empty, and the RQ queue with any job that no host ever took.
function special.drop_queues(queue, rq_queue)
  if surely('XLEN', queue) == 0 then surely('DEL', queue) end
  for _, job_id in ipairs(surely('LRANGE', rq_queue, 0, -1)) do surely('DEL', 'rq:job:' .. job_id) end
  surely('DEL', rq_queue)
  surely('SREM', 'rq:queues', rq_queue)
end

-- Makes agents due, but not those who hold a ticket: the episode that is about to start takes the new ping too.
-- Those only get a look in time, in case they are parked.
function special.make_due(deadline, lull_ends, ...)
  local tickets, scores, looks = surely('HMGET', PREFIX .. 'tickets', ...), {}, {}
  local next_look = string.format('%d', now + LATEST_LOOK)
  for i, agent in ipairs({ ... }) do
    if tickets[i] then
      looks[#looks + 1], looks[#looks + 2] = next_look, agent
    else
      scores[#scores + 1], scores[#scores + 2] = deadline, agent
    end
  end
  if #looks > 0 then surely('ZADD', PREFIX .. 'wake-by', 'NX', unpack(looks)) end
  if #scores == 0 then return end
  surely('ZADD', PREFIX .. 'wake-by', 'LT', unpack(scores))
  if lull_ends == '' then return end
  for i = 1, #scores, 2 do scores[i] = lull_ends end
  surely('ZADD', PREFIX .. 'settled-at', unpack(scores))
end

local call, argv, unpack, type, at, last = redis.pcall, ARGV, unpack, type, 3, #ARGV
while at <= last do
  local command, width = argv[at], tonumber(argv[at + 1])
  local own, first = special[command], at + 3
  at = first + width * argv[at + 2]
  for i = first, at - 1, width do
    if own then
      own(unpack(argv, i, i + width - 1))
    else -- `surely`, written out because this runs several times for each message
      local reply = call(command, unpack(argv, i, i + width - 1))
      if type(reply) == 'table' and reply['err'] then recover(reply, command, unpack(argv, i, i + width - 1)) end
    end
  end
end

local ok, soonest = pcall(next_due)
if must_tell then ok, soonest = true, now end
return { ok and soonest and soonest - now or false, renamed, errors, fatal }
