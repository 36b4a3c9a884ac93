package syscall

// A package's files are initialised in order of name, so this runs after fs_wasip1.go has listed the preopens.
func init() {
	// Go makes the first preopen its working directory. With no directory granted that is the temporary
	// one, and a file written to a relative path would vanish with the call. Such a path must fail instead.
	if pwd, _ := Getenv("PWD"); pwd == "" && len(preopens) == 1 && preopens[0].name == "/tmp" {
		cwd = ""
	}
	// This is Go's error for a path that no preopen contains.
	errorstr[EBADF] = "Bad file number (a plugin can use only /tmp and the directories granted under `dirs`)"
}
