;; A plugin that answers "ok" if it has some, but not all, of its time and its fuel left.
(component
  (import "toolcrib:plugin/remaining@0.1.0" (instance $remaining
    (export "time-ms" (func (result u64)))
    (export "fuel" (func (result u64)))))
  (core func $time (canon lower (func $remaining "time-ms")))
  (core func $fuel (canon lower (func $remaining "fuel")))
  (core module $m
    (import "" "time" (func $time (result i64)))
    (import "" "fuel" (func $fuel (result i64)))
    (memory (export "memory") 1)
    ;; Three texts, each as a result's tag, an address and a length.
    (data (i32.const 0) "\00\00\00\00\24\00\00\00\04\00\00\00" "\00\00\00\00\28\00\00\00\11\00\00\00"
      "\00\00\00\00\39\00\00\00\02\00\00\00" "left{\"type\":\"object\"}ok")
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 1024))
    (func (export "name") (result i32) (i32.const 4))
    (func (export "schema") (result i32) (i32.const 16))
    (func (export "execute") (param i32 i32) (result i32)
      (if (i64.ge_u (i64.sub (call $time) (i64.const 1)) (i64.const 600000)) (then unreachable))
      (if (i64.ge_u (i64.sub (call $fuel) (i64.const 1)) (i64.const 999999)) (then unreachable))
      (i32.const 24)))
  (core instance $i (instantiate $m (with "" (instance (export "time" (func $time)) (export "fuel" (func $fuel))))))
  (alias core export $i "memory" (core memory $memory))
  (func $name (result string) (canon lift (core func $i "name") (memory $memory)))
  (func $schema (result string) (canon lift (core func $i "schema") (memory $memory)))
  (func $execute (param "arguments" string) (result (result string (error string)))
    (canon lift (core func $i "execute") (memory $memory) (realloc (core func $i "realloc"))))
  (instance $tool (export "name" (func $name)) (export "description" (func $name))
    (export "schema" (func $schema)) (export "execute" (func $execute)))
  (export "toolcrib:plugin/tool@0.1.0" (instance $tool)))
