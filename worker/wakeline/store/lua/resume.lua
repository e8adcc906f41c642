-- Ends the pause of an agent, or with '*' the pause of everyone. Returns whether that one still covers the agent.

local who, instruction = ARGV[1], ARGV[2]

-- A kill stays, so that a quick resume cannot outrun the episode's next renewal.
redis.call('HDEL', PREFIX .. 'paused', who)
-- The instruction may have to wait behind a backlog. The end of the pause need not.
for _, agent in ipairs(who == '*' and redis.call('ZRANGE', PREFIX .. 'wake-by', 0, -1) or { who }) do
  redis.call('ZADD', PREFIX .. 'wake-by', 'XX', 'LT', now, agent)
end
tell_worker(instruction)
return paused_until(who) > now and 1 or 0
