-- Reads enough of each ping to rank it, so that choosing a digest never moves large payloads.
-- Returns as many as one script may walk over, and whether that was all.

local agent, after = ARGV[1], ARGV[2]

local heads = {}
local is_all = walk(PREFIX .. 'wake:' .. agent, after, function(entry)
  local id, size, ping = entry[1], #entry[2][2], waking_ping(entry)
  if ping then
    local has_blocker = type(ping.blocker) == 'table' and 1 or 0
    heads[#heads + 1] = { id, size, 1, tostring(ping.kind), tostring(ping.priority), has_blocker }
  else
    heads[#heads + 1] = { id, size, 0, '', '', 0 }
  end
end)
return { heads, is_all }
