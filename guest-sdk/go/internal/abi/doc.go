// Package abi binds a plugin to the toolset-plugin world by the component model's canonical ABI.
// Importing it adds the exports and connects the real host. Outside wasip1 it is empty.
//
// Read layout_wasip1.go for how values lie in memory, and memory_wasip1.go for who owns them.
package abi
