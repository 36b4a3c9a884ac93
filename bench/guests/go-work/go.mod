module go-work

go 1.24

require toolcrib v0.0.0

replace toolcrib => ../../../guest-sdk/go
