-- Adds envelopes to intake once, even when the sender lost the reply and asks again.
-- ARGV: a token for this call, the seconds to remember it, then each envelope with its control field.

local marker = PREFIX .. 'sent:' .. ARGV[1]
if redis.call('EXISTS', marker) == 0 then
  ensure_type(PREFIX .. 'intake', 'stream')
  for i = 3, #ARGV, 2 do
    redis.call('XADD', PREFIX .. 'intake', '*', 'envelope', ARGV[i], 'wakeline:control', ARGV[i + 1])
  end
  redis.call('SET', marker, 1, 'EX', ARGV[2])
end
return 1
