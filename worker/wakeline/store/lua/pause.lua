-- Pauses or resumes wakes. It needs no worker, so it holds even behind a backlog.
-- ARGV: an agent or '*', then either 'pause', for how long, and 1 to kill running episodes; or 'resume', a control field.

local paused = PREFIX .. 'paused'
if ARGV[2] == 'pause' then
  redis.call('HSET', paused, ARGV[1], now + ARGV[3])
  if ARGV[4] == '1' then redis.call('HSET', paused, 'kill ' .. ARGV[1], now) end
  return now + ARGV[3]
end
for _, field in ipairs(ARGV[1] == '*' and redis.call('HKEYS', paused) or { ARGV[1] }) do
  if string.sub(field, 1, 5) ~= 'kill ' then redis.call('HDEL', paused, field) end
end
tell_worker(ARGV[3])
return pause_field('', ARGV[1]) > now and 1 or 0
