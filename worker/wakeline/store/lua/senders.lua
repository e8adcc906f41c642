-- Reads who sent the latest pings on a queue. ARGV: the agent.

local senders = {}
for i, entry in ipairs(redis.call('XREVRANGE', PREFIX .. 'wake:' .. ARGV[1], '+', '-', 'COUNT', LONGEST_PAGE)) do
  senders[i] = string.match(entry[2][2], '"from":"(@[%w._-]+)"') or 'an unknown sender'
end
return senders
