-- Run from the checkout, with vpto-lsp on PATH: nvim --clean -n -l tests/editors/neovim.lua

local manual = table.concat(vim.fn.readfile("docs/other-editors.md"), "\n")
assert(loadstring(manual:match("```lua\n(.-)```")))()

local function await(what, holds)
  assert(vim.wait(60000, holds, 20), "never happened: " .. what)
  print("ok: " .. what)
end

local function errors()
  return vim.diagnostic.get(0, { severity = vim.diagnostic.severity.ERROR })
end

local file = vim.fn.tempname() .. ".py"
local faulty = "    值 = pto.vabss(pto.vlds(x[0, 0:]), every)"
vim.fn.writefile({
  "import tilelang_dsl as pto",
  '@pto.vkernel(op="demo.size", dtypes=[(pto.f32,)])',
  "def size(x: pto.Tile):",
  "    every = pto.make_mask(pto.f32, pto.PAT.ALL)",
  faulty,
  "    pto.vsts(值, x[0, 0:], every)",
}, file)
vim.cmd("filetype on")
vim.cmd.edit(file)
local buffer = vim.api.nvim_get_current_buf()

await("a fault is reported", function()
  return #errors() == 1
end)
local fault = errors()[1]
assert(fault.lnum == 4 and faulty:sub(fault.col + 1, fault.end_col) == "vabss", vim.inspect(fault))

vim.api.nvim_win_set_cursor(0, { 5, fault.col })
vim.lsp.buf.code_action({
  apply = true,
  filter = function(action)
    return action.isPreferred or vim.startswith(action.title, "Change to")
  end,
})
await("its fix makes it go", function()
  return #errors() == 0 and vim.api.nvim_get_current_line():find("pto.vabs(", 1, true) ~= nil
end)

local client = vim.lsp.get_clients({ name = "vpto" })[1]
local place = vim.lsp.util.make_position_params(0, client.offset_encoding)
local hover = client:request_sync("textDocument/hover", place, 60000, buffer)
assert(hover.result.contents.value:find("= pto.vabs %", 1, true), vim.inspect(hover))

vim.cmd("VptoIr lowered")
await("the command shows the lowered IR", function()
  return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, false)):find("pto.vecscope", 1, true) ~= nil
end)

client:stop()
await("the server stops", function()
  return #vim.lsp.get_clients({ name = "vpto" }) == 0
end)
