-- Pauses the wakes of an agent, or of '*'. Returns when the pause ends.

local who, length, kill = ARGV[1], ARGV[2], ARGV[3] == '1'

redis.call('HSET', PREFIX .. 'paused', who, now + length)
if who ~= '*' then redis.call('ZADD', PREFIX .. 'last-used', 'GT', now, who) end -- it may be a name that nobody has
if kill then redis.call('HSET', PREFIX .. 'paused', KILL .. who, now) end
return now + length
