// Package abi binds a plugin to the toolset-plugin world by the component model's canonical ABI.
// Importing it adds the exports and connects the real host. Outside wasip1 it is empty.
//
// As in that ABI, to "lower" a value is to convert it from Go to the ABI's layout, and to "lift" it
// is the reverse. layout_wasip1.go defines the layouts, and memory_wasip1.go keeps their memory alive.
package abi
