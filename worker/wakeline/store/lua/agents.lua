-- Reads how agents stand. ARGV: the agents.

local rows = {}
for i, agent in ipairs(ARGV) do rows[i] = agent_facts(agent) end
return { now, rows }
