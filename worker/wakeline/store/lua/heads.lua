-- Reads enough of each ping to rank it, so that choosing a digest never moves large payloads.

local agent, after, count = ARGV[1], ARGV[2], ARGV[3]

local heads = {}
for i, entry in ipairs(redis.call('XRANGE', PREFIX .. 'wake:' .. agent, '(' .. after, '+', 'COUNT', count)) do
  local id, size, ping = entry[1], #entry[2][2], waking_ping(entry)
  if ping then
    heads[i] = { id, size, 1, tostring(ping.kind), tostring(ping.priority), type(ping.blocker) == 'table' and 1 or 0 }
  else
    heads[i] = { id, size, 0, '', '', 0 }
  end
end
return heads
