module toolcrib

go 1.24
