-- Ends the pause of an agent, or with '*' every pause. Returns whether a pause of everyone still covers the agent.

local who, instruction = ARGV[1], ARGV[2]

local fields = { who }
if who == '*' then fields = redis.call('HKEYS', PREFIX .. 'paused') end
for _, field in ipairs(fields) do
  -- A kill stays, so that a quick resume cannot outrun the episode's next renewal.
  if string.sub(field, 1, #KILL) ~= KILL then redis.call('HDEL', PREFIX .. 'paused', field) end
end
-- The instruction, which lifts the limits, may have to wait behind a backlog. The end of the pause need not.
for _, agent in ipairs(who == '*' and redis.call('ZRANGE', PREFIX .. 'wake-by', 0, -1) or { who }) do
  redis.call('ZADD', PREFIX .. 'wake-by', 'XX', 'LT', now, agent)
end
tell_worker(instruction)
return paused_until(who) > now and 1 or 0
