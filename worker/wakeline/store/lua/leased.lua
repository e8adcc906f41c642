-- Reads whether agents have an episode. ARGV: the agents.

local found = {}
for i, agent in ipairs(ARGV) do found[i] = is_leased(agent) and 1 or 0 end
return found
