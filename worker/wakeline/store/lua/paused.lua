-- Reads who is under a pause: agents, and '*'. A kill's time is never ahead of now, so it is left out.

local fields, paused = redis.call('HGETALL', PREFIX .. 'paused'), {}
for i = 1, #fields, 2 do
  if tonumber(fields[i + 1]) > now then paused[#paused + 1] = fields[i] end
end
return paused
