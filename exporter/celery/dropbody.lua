-- Runs the read command ARGV[1] on KEYS[1] with the arguments after it, and empties
-- the body of each message in the reply. The body comes first, and is in base64.
if #KEYS == 0 then return 1 end

local messages = redis.pcall(ARGV[1], KEYS[1], unpack(ARGV, 2))
for i, message in ipairs(messages) do
  local _, opening = string.find(message or '', '^%[?{"body": ?"')
  local closing = opening and message:find('"', opening + 1, true)
  if closing and message:sub(closing - 1, closing - 1) ~= '\\' then
    messages[i] = message:sub(1, opening) .. message:sub(closing)
  end
end
return messages
