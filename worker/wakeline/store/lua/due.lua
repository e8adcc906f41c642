-- Reads the timers that are due, with their tasks, and the facts about each agent whose wake is due.
-- ARGV: the time up to which intake is in hand, most timers (0 for a dry run, which is no worker), most agents.

-- The worker's sign of life. It is rationed, because every write may cost a sync to disk.
local stored = redis.call('HMGET', META, 'worker-seen', 'last-id')
if ARGV[2] == '0' then return { now, stored[2], false, {}, {}, {} } end
if math.abs(now - tonumber(stored[1] or 0)) > 2000 then redis.call('HSET', META, 'worker-seen', now) end

local soonest, timers, surveys = next_due(), {}, {}
if soonest and soonest <= now then
  local due = redis.call('ZRANGE', PREFIX .. 'timers', '-inf', ARGV[1], 'BYSCORE', 'LIMIT', 0, ARGV[2], 'WITHSCORES')
  for i = 1, #due, 2 do
    timers[#timers + 1] = { due[i], tonumber(due[i + 1]), redis.call('HGET', PREFIX .. 'tasks', string.sub(due[i], 6)) }
  end

  local surveyed = {}
  for _, index in ipairs({ 'wake-by', 'settled-at' }) do
    for _, agent in ipairs(redis.call('ZRANGE', PREFIX .. index, '-inf', now, 'BYSCORE', 'LIMIT', 0, ARGV[3])) do
      if not surveyed[agent] then
        surveyed[agent] = true
        local queue, lease = PREFIX .. 'wake:' .. agent, PREFIX .. 'lease:' .. agent
        ensure_type(queue, 'stream')
        ensure_type(lease, 'hash')
        local mail = redis.call('HGET', PREFIX .. 'operator-mail', agent)
        surveys[#surveys + 1] = {
          agent,
          oldest_waking_id(agent),
          mail and #redis.call('XRANGE', queue, mail, mail) or 0,
          redis.call('HGET', PREFIX .. 'progress', agent),
          pause_field('', agent),
          redis.call('HGET', PREFIX .. 'pacing', agent),
          redis.call('HGETALL', lease),
        }
      end
    end
  end
end

return { now, stored[2], soonest, timers, surveys, renamed }
