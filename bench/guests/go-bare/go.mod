module go-bare

go 1.24
