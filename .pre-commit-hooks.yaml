- id: vpto-lsp
  name: vpto-lsp check
  description: Check TileLang DSL kernels without running them.
  entry: vpto-lsp check
  language: python
  files: \.(py|pto)$
  # One run already uses all cores, and reports an error in a shared procedure once.
  require_serial: true
