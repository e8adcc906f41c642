-- Keeps what failed until the worker has told the operator. It is part of commit.lua and due.lua.
-- Failures go in `meta`, the one key that a commit is known to be able to write. store/failures.py reads them.

local QUIET_FOR = 3600000
local MOST_READ, MOST_BYTES_READ = 512, 1024 * 1024

-- `lost` is the ping or the dead letter that was not written, if there is one. Returns whether the failure was kept.
local function keep_failure(command, key, cause, lost)
  local kind = string.sub(key, 1, #PREFIX) == PREFIX and string.sub(key, #PREFIX + 1) or key
  local ration = 'failed-at:' .. command .. ' ' .. string.match(kind, '^[^:]*')
  local last, failed_at = unpack(redis.call('HMGET', META, 'failures-kept', ration))
  -- The ration is here and not in the rules, since the commit that only cleared a failure could meet it again.
  if not lost and failed_at and math.abs(now - failed_at) < QUIET_FOR then return false end
  local number = (last or 0) + 1
  local record = table.concat({ command, (string.gsub(key, '\n', ' ')), (string.gsub(cause, '\n', ' ')), lost or '' }, '\n')
  redis.call('HSET', META, 'failures-kept', number, string.format('failure:%d', number), record, ration, now)
  return true
end

-- Returns the oldest failures that are not told yet, each as its number and its record.
local function untold_failures(told, kept)
  local found, bytes = {}, 0
  for number = told + 1, math.min(kept, told + MOST_READ) do
    local record = redis.call('HGET', META, string.format('failure:%d', number)) or ''
    found[#found + 1], bytes = { number, record }, bytes + #record
    if bytes > MOST_BYTES_READ then break end
  end
  return found
end

-- Without these, the worker cannot reach the operator, or would do the same work again and again.
local function is_vital(key)
  for _, name in ipairs({ 'meta', 'intake', 'timers', 'wake-by', 'settled-at', 'tickets' }) do
    if key == PREFIX .. name then return true end
  end
  return operator and (key == PREFIX .. 'wake:' .. operator or key == PREFIX .. 'lease:' .. operator)
end

-- Takes the agents in the set `lost` out of a receipt's lists. `,["@` can only open a list, since within a JSON string
-- the quote would be escaped, and only agents' names lack spaces and slashes.
-- Decoding would not do, because cjson writes an empty list back as an object.
local function without_agents(receipt, lost)
  return (string.gsub(receipt, ',%[("@[^%]%s\\/]*)%]', function(names)
    local left = {}
    for name in string.gmatch(names, '"([^"]+)"') do
      if not lost[name] then left[#left + 1] = '"' .. name .. '"' end
    end
    return ',[' .. table.concat(left, ',') .. ']'
  end))
end

-- Puts off an agent whose queue this user may not read, so that it cannot stop the others and the alert about it.
local function put_off_if_denied(agent)
  local queue = PREFIX .. 'wake:' .. agent
  if agent == operator or not redis.acl_check_cmd or redis.acl_check_cmd('XRANGE', queue, '-', '+') then return false end
  keep_failure('XRANGE', queue, 'the Redis user may not read it, so its agent cannot be woken')
  redis.call('ZADD', PREFIX .. 'wake-by', now + LATEST_LOOK, agent)
  redis.call('ZREM', PREFIX .. 'settled-at', agent)
  return true
end

