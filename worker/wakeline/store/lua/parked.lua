-- Watches over parked agents, with no write unless one needs a look. It is part of due.lua.
-- An agent is parked when its ticket has lain unused for so long that the worker has stopped looking at it.

local function needs_a_look(agent, rq_prefix)
  if is_leased(agent) or type_of(rq_prefix .. string.sub(agent, 2)) ~= 'list' then return true end -- its job is gone
  local waking_id, is_sure = oldest_waking_id(agent)
  return is_sure and not waking_id -- it has read its inbox by itself
end

-- Checks one page of them, and returns the cursor of the next.
local function check_parked(cursor, rq_prefix)
  local next_cursor, tickets = unpack(redis.call('HSCAN', PREFIX .. 'tickets', cursor or 0, 'COUNT', 200))
  for i = 1, #tickets, 2 do
    local agent = tickets[i]
    if not redis.call('ZSCORE', PREFIX .. 'wake-by', agent) then
      local ok, is_needed = pcall(needs_a_look, agent, rq_prefix)
      if is_needed or not ok then redis.call('ZADD', PREFIX .. 'wake-by', now, agent) end
    end
  end
  return next_cursor
end
