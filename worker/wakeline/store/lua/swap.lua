-- Runs some commands if a string still has the value that was read. Returns whether it had.
-- ARGV: the key, that value ('' for none), then each command as its number of words and the words.

if (redis.call('GET', ARGV[1]) or '') ~= ARGV[2] then return 0 end
ensure_type(PREFIX .. 'intake', 'stream')
local at = 3
while at <= #ARGV do
  local last = at + ARGV[at]
  redis.call(unpack(ARGV, at + 1, last))
  at = last + 1
end
return 1
