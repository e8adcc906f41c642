-- Reads how agents stand. ARGV: the agents.

local rows = {}
for i, agent in ipairs(ARGV) do
  local queue, lease = PREFIX .. 'wake:' .. agent, PREFIX .. 'lease:' .. agent
  local readable = type_of(queue) == 'stream'
  rows[i] = {
    readable and redis.call('XLEN', queue) or 0,
    readable and oldest_waking_id(agent),
    pause_field('', agent),
    redis.call('HGET', PREFIX .. 'pacing', agent),
    type_of(lease) == 'hash' and redis.call('HGETALL', lease) or {},
    redis.call('HEXISTS', PREFIX .. 'tickets', agent),
  }
end
return { now, rows }
