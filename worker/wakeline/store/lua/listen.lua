-- Takes or renews one host's right to serve the channels. Returns 1 if it has it. A length of 0 gives it up.
local key, host, length = PREFIX .. 'channel-host', ARGV[1], tonumber(ARGV[2])

local holder = redis.call('GET', key)
if holder and holder ~= host then return 0 end
if length == 0 then
  redis.call('DEL', key)
  return 0
end
redis.call('SET', key, host, 'PX', length)
return 1
