-- Reads the length of wake queues; -1 for a key of the wrong type. ARGV: the agents.

local depths = {}
for i, agent in ipairs(ARGV) do
  local depth = redis.pcall('XLEN', PREFIX .. 'wake:' .. agent)
  depths[i] = type(depth) == 'number' and depth or -1
end
return depths
