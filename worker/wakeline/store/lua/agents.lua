-- Reads how agents stand, and how many of the first rows are sure. ARGV: the agents.

local rows, sure = {}, 0
for i, agent in ipairs(ARGV) do
  local row, is_sure = agent_row(agent)
  rows[i] = row
  if is_sure and sure == i - 1 then sure = i end
end
return { now, { rows, notes_on(rows) }, sure }
