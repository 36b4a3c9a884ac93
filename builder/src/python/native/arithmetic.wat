;; The functions that compilers call for 128-bit arithmetic: C's `long double`, which is IEEE 754's
;; binary128, and the product of two integers. Emscripten's C library exports them, and WASI's does not.
;;
;; A 128-bit value is two `i64`s, the low half first. A result of that size is stored at `$out`.
;; "Unpacked" is an exponent and a 128-bit significand, worth significand * 2^(exponent - 16383 - 126).
;; A binary128 number has 113 bits, so 14 more remain for rounding. The lowest of those is "sticky": it
;; is set if any bit below it was dropped.
(module
  (@dylink.0 (mem-info))
  (import "env" "memory" (memory 0))

  ;; Integers

  (func $store (param $out i32) (param $low i64) (param $high i64)
    (i64.store (local.get $out) (local.get $low))
    (i64.store offset=8 (local.get $out) (local.get $high)))

  (func $add (param $a0 i64) (param $a1 i64) (param $b0 i64) (param $b1 i64) (result i64 i64)
    (local.tee $a0 (i64.add (local.get $a0) (local.get $b0)))
    (i64.add (i64.add (local.get $a1) (local.get $b1))
      (i64.extend_i32_u (i64.lt_u (local.get $a0) (local.get $b0)))))

  (func $subtract (param $a0 i64) (param $a1 i64) (param $b0 i64) (param $b1 i64) (result i64 i64)
    (i64.sub (local.get $a0) (local.get $b0))
    (i64.sub (i64.sub (local.get $a1) (local.get $b1))
      (i64.extend_i32_u (i64.lt_u (local.get $a0) (local.get $b0)))))

  (func $is_less (param $a0 i64) (param $a1 i64) (param $b0 i64) (param $b1 i64) (result i32)
    (select (i64.lt_u (local.get $a0) (local.get $b0)) (i64.lt_u (local.get $a1) (local.get $b1))
      (i64.eq (local.get $a1) (local.get $b1))))

  ;; The whole product of two `i64`s, from the products of their 32-bit halves.
  (func $multiply (param $a i64) (param $b i64) (result i64 i64)
    (local $a0 i64) (local $a1 i64) (local $b0 i64) (local $b1 i64) (local $middle i64)
    (local.set $a0 (i64.and (local.get $a) (i64.const 0xffffffff)))
    (local.set $b0 (i64.and (local.get $b) (i64.const 0xffffffff)))
    (local.set $a1 (i64.shr_u (local.get $a) (i64.const 32)))
    (local.set $b1 (i64.shr_u (local.get $b) (i64.const 32)))
    (local.set $middle (i64.add (i64.mul (local.get $a1) (local.get $b0))
      (i64.shr_u (i64.mul (local.get $a0) (local.get $b0)) (i64.const 32))))
    (i64.mul (local.get $a) (local.get $b))
    (i64.add
      (i64.add (i64.mul (local.get $a1) (local.get $b1)) (i64.shr_u (local.get $middle) (i64.const 32)))
      (i64.shr_u
        (i64.add (i64.mul (local.get $a0) (local.get $b1)) (i64.and (local.get $middle) (i64.const 0xffffffff)))
        (i64.const 32))))

  (func (export "emscripten:__multi3") (param $out i32) (param $a0 i64) (param $a1 i64) (param $b0 i64) (param $b1 i64)
    (call $store (local.get $out)
      (call $multiply (local.get $a0) (local.get $b0))
      (i64.add (i64.add (i64.mul (local.get $a0) (local.get $b1)) (i64.mul (local.get $a1) (local.get $b0))))))

  ;; `$by` is below 128. WebAssembly takes a shift's count modulo 64.
  (func $shift_left (param $low i64) (param $high i64) (param $by i64) (result i64 i64)
    (if (i64.eqz (local.get $by)) (then (return (local.get $low) (local.get $high))))
    (if (i64.ge_u (local.get $by) (i64.const 64))
      (then (return (i64.const 0) (i64.shl (local.get $low) (local.get $by)))))
    (i64.shl (local.get $low) (local.get $by))
    (i64.or (i64.shl (local.get $high) (local.get $by))
      (i64.shr_u (local.get $low) (i64.sub (i64.const 64) (local.get $by)))))

  (func $sticky (param $dropped i64) (result i64)
    (i64.extend_i32_u (i64.ne (local.get $dropped) (i64.const 0))))

  ;; Keeps a sticky bit. `$by` may be of any size.
  (func $shift_right (param $low i64) (param $high i64) (param $by i64) (result i64 i64)
    (local $rest i64)
    (if (i64.eqz (local.get $by)) (then (return (local.get $low) (local.get $high))))
    (if (i64.ge_u (local.get $by) (i64.const 128))
      (then (return (call $sticky (i64.or (local.get $low) (local.get $high))) (i64.const 0))))
    (if (i64.ge_u (local.get $by) (i64.const 64))
      (then (return (call $shift_right (i64.or (local.get $high) (call $sticky (local.get $low))) (i64.const 0)
        (i64.sub (local.get $by) (i64.const 64))))))
    (local.set $rest (i64.sub (i64.const 64) (local.get $by)))
    (i64.or (i64.or (i64.shr_u (local.get $low) (local.get $by)) (i64.shl (local.get $high) (local.get $rest)))
      (call $sticky (i64.shl (local.get $low) (local.get $rest))))
    (i64.shr_u (local.get $high) (local.get $by)))

  ;; Taking a `long double` apart, and putting one together

  (func $sign (param $high i64) (result i64) (i64.and (local.get $high) (i64.const 0x8000000000000000)))
  (func $unsigned (param $high i64) (result i64) (i64.and (local.get $high) (i64.const 0x7fffffffffffffff)))
  (func $exponent (param $high i64) (result i64) (i64.shr_u (call $unsigned (local.get $high)) (i64.const 48)))

  ;; A `double` of the same sign and kind: NaN, infinity, 0, or 1 for any other number. Arithmetic on
  ;; these gives the answer in the special cases.
  (func $kind (param $low i64) (param $high i64) (result f64)
    (f64.copysign
      (if (result f64) (i64.eq (call $exponent (local.get $high)) (i64.const 0x7fff))
        (then (select (f64.const inf) (f64.const nan)
          (i64.eqz (i64.or (local.get $low) (i64.shl (local.get $high) (i64.const 16))))))
        (else (f64.convert_i64_u (call $sticky (i64.or (local.get $low) (call $unsigned (local.get $high)))))))
      (f64.reinterpret_i64 (local.get $high))))

  (func $is_special (param $kind f64) (result i32) (f64.ne (f64.abs (local.get $kind)) (f64.const 1)))

  ;; Moves the leading 1 of an unpacked number to bit 126.
  (func $normalize (param $exponent i64) (param $low i64) (param $high i64) (result i64 i64 i64)
    (local $by i64)
    (local.set $by (select (i64.add (i64.clz (local.get $low)) (i64.const 63))
      (i64.sub (i64.clz (local.get $high)) (i64.const 1)) (i64.eqz (local.get $high))))
    (i64.sub (local.get $exponent) (local.get $by))
    (if (result i64 i64) (i64.lt_s (local.get $by) (i64.const 0))
      (then (call $shift_right (local.get $low) (local.get $high) (i64.const 1)))
      (else (call $shift_left (local.get $low) (local.get $high) (local.get $by)))))

  (func $unpack (param $low i64) (param $high i64) (result i64 i64 i64)
    (local $exponent i64) (local $is_normal i64)
    (local.set $is_normal (call $sticky (local.tee $exponent (call $exponent (local.get $high)))))
    (call $normalize (i64.sub (i64.add (local.get $exponent) (i64.const 15)) (local.get $is_normal))
      (local.get $low)
      (i64.or (i64.and (local.get $high) (i64.const 0xffffffffffff)) (i64.shl (local.get $is_normal) (i64.const 48)))))

  ;; Rounds an unpacked number to the nearest, and a tie to the even one.
  (func $pack (param $out i32) (param $sign i64) (param $exponent i64) (param $low i64) (param $high i64)
    (if (i64.eqz (i64.or (local.get $low) (local.get $high)))
      (then (return (call $store (local.get $out) (i64.const 0) (local.get $sign)))))
    (call $normalize (local.get $exponent) (local.get $low) (local.get $high))
    (local.set $high) (local.set $low) (local.set $exponent)
    (if (i64.ge_s (local.get $exponent) (i64.const 0x7fff))
      (then (return
        (call $store (local.get $out) (i64.const 0) (i64.or (local.get $sign) (i64.const 0x7fff000000000000))))))
    (if (i64.lt_s (local.get $exponent) (i64.const 1))
      (then
        (call $shift_right (local.get $low) (local.get $high) (i64.sub (i64.const 1) (local.get $exponent)))
        (local.set $high) (local.set $low) (local.set $exponent (i64.const 1))))
    (call $add (local.get $low) (local.get $high)
      (i64.add (i64.const 0x1fff) (i64.and (i64.shr_u (local.get $low) (i64.const 14)) (i64.const 1))) (i64.const 0))
    (local.set $high) (local.set $low)
    ;; The leading 1 is added to the exponent's field, and so is a carry out of the rounding.
    (call $store (local.get $out)
      (i64.or (i64.shr_u (local.get $low) (i64.const 14)) (i64.shl (local.get $high) (i64.const 50)))
      (i64.or (local.get $sign) (i64.add (i64.shr_u (local.get $high) (i64.const 14))
        (i64.shl (i64.sub (local.get $exponent) (i64.const 1)) (i64.const 48))))))

  ;; Arithmetic

  (func $sum (export "emscripten:__addtf3") (param $out i32) (param $a0 i64) (param $a1 i64) (param $b0 i64) (param $b1 i64)
    (local $sign i64) (local $signs_agree i32) (local $a_exponent i64) (local $b_exponent i64)
    (if (call $is_less (local.get $a0) (call $unsigned (local.get $a1)) (local.get $b0) (call $unsigned (local.get $b1)))
      (then (return (call $sum (local.get $out) (local.get $b0) (local.get $b1) (local.get $a0) (local.get $a1)))))
    (if (call $is_special (call $kind (local.get $a0) (local.get $a1)))
      (then (return (call $from_double (local.get $out)
        (f64.add (call $kind (local.get $a0) (local.get $a1)) (call $kind (local.get $b0) (local.get $b1)))))))
    (local.set $sign (call $sign (local.get $a1)))
    (local.set $signs_agree (i64.eq (local.get $sign) (call $sign (local.get $b1))))
    (call $unpack (local.get $a0) (local.get $a1)) (local.set $a1) (local.set $a0) (local.set $a_exponent)
    (call $unpack (local.get $b0) (local.get $b1)) (local.set $b1) (local.set $b0) (local.set $b_exponent)
    (local.get $a0) (local.get $a1)
    (call $shift_right (local.get $b0) (local.get $b1) (i64.sub (local.get $a_exponent) (local.get $b_exponent)))
    (if (param i64 i64 i64 i64) (result i64 i64) (local.get $signs_agree) (then (call $add)) (else (call $subtract)))
    (local.set $a1) (local.set $a0)
    ;; A number minus itself is positive zero.
    (call $pack (local.get $out)
      (select (i64.const 0) (local.get $sign) (i64.eqz (i64.or (local.get $a0) (local.get $a1))))
      (local.get $a_exponent) (local.get $a0) (local.get $a1)))

  (func (export "emscripten:__subtf3") (param $out i32) (param $a0 i64) (param $a1 i64) (param $b0 i64) (param $b1 i64)
    (call $sum (local.get $out) (local.get $a0) (local.get $a1)
      (local.get $b0) (i64.xor (local.get $b1) (i64.const 0x8000000000000000))))

  (func (export "emscripten:__multf3") (param $out i32) (param $a0 i64) (param $a1 i64) (param $b0 i64) (param $b1 i64)
    (local $kind f64) (local $a_exponent i64) (local $b_exponent i64)
    (local $word0 i64) (local $word1 i64) (local $carry i64) (local $low i64) (local $high i64)
    (local.set $kind (f64.mul (call $kind (local.get $a0) (local.get $a1)) (call $kind (local.get $b0) (local.get $b1))))
    (if (call $is_special (local.get $kind)) (then (return (call $from_double (local.get $out) (local.get $kind)))))
    (call $unpack (local.get $a0) (local.get $a1)) (local.set $a1) (local.set $a0) (local.set $a_exponent)
    (call $unpack (local.get $b0) (local.get $b1)) (local.set $b1) (local.set $b0) (local.set $b_exponent)
    ;; Of the product's four words, the lower two only set the sticky bit.
    (call $multiply (local.get $a0) (local.get $b0)) (local.set $carry) (local.set $word0)
    (call $add (call $multiply (local.get $a0) (local.get $b1)) (call $multiply (local.get $a1) (local.get $b0)))
    (call $add (local.get $carry) (i64.const 0)) (local.set $carry) (local.set $word1)
    (call $add (call $multiply (local.get $a1) (local.get $b1)) (local.get $carry) (i64.const 0))
    (local.set $high) (local.set $low)
    (call $pack (local.get $out) (call $sign (i64.reinterpret_f64 (local.get $kind)))
      (i64.sub (i64.add (local.get $a_exponent) (local.get $b_exponent)) (i64.const 16381))
      (i64.or (local.get $low) (call $sticky (i64.or (local.get $word0) (local.get $word1)))) (local.get $high)))

  (func (export "emscripten:__divtf3") (param $out i32) (param $a0 i64) (param $a1 i64) (param $b0 i64) (param $b1 i64)
    (local $kind f64) (local $a_exponent i64) (local $b_exponent i64) (local $low i64) (local $high i64) (local $bits i32)
    (local.set $kind (f64.div (call $kind (local.get $a0) (local.get $a1)) (call $kind (local.get $b0) (local.get $b1))))
    (if (call $is_special (local.get $kind)) (then (return (call $from_double (local.get $out) (local.get $kind)))))
    (call $unpack (local.get $a0) (local.get $a1)) (local.set $a1) (local.set $a0) (local.set $a_exponent)
    (call $unpack (local.get $b0) (local.get $b1)) (local.set $b1) (local.set $b0) (local.set $b_exponent)
    ;; Long division, with the remainder in `a`.
    (loop $next_bit
      (call $shift_left (local.get $low) (local.get $high) (i64.const 1)) (local.set $high) (local.set $low)
      (if (i32.eqz (call $is_less (local.get $a0) (local.get $a1) (local.get $b0) (local.get $b1)))
        (then
          (call $subtract (local.get $a0) (local.get $a1) (local.get $b0) (local.get $b1)) (local.set $a1) (local.set $a0)
          (local.set $low (i64.or (local.get $low) (i64.const 1)))))
      (call $shift_left (local.get $a0) (local.get $a1) (i64.const 1)) (local.set $a1) (local.set $a0)
      (br_if $next_bit (i32.lt_u (local.tee $bits (i32.add (local.get $bits) (i32.const 1))) (i32.const 127))))
    (call $pack (local.get $out) (call $sign (i64.reinterpret_f64 (local.get $kind)))
      (i64.add (i64.sub (local.get $a_exponent) (local.get $b_exponent)) (i64.const 16383))
      (i64.or (local.get $low) (call $sticky (i64.or (local.get $a0) (local.get $a1)))) (local.get $high)))

  ;; Comparison and classification

  (func $are_unordered (export "emscripten:__unordtf2") (param $a0 i64) (param $a1 i64) (param $b0 i64) (param $b1 i64) (result i32)
    (i32.or
      (call $is_less (i64.const 0) (i64.const 0x7fff000000000000) (local.get $a0) (call $unsigned (local.get $a1)))
      (call $is_less (i64.const 0) (i64.const 0x7fff000000000000) (local.get $b0) (call $unsigned (local.get $b1)))))

  ;; Returns the sign of `a - b`, and 1 if either is NaN.
  (func $compare (export "emscripten:__eqtf2") (export "emscripten:__netf2") (export "emscripten:__lttf2") (export "emscripten:__letf2")
    (param $a0 i64) (param $a1 i64) (param $b0 i64) (param $b1 i64) (result i32)
    (if (call $are_unordered (local.get $a0) (local.get $a1) (local.get $b0) (local.get $b1)) (then (return (i32.const 1))))
    (if (i64.eqz (i64.or (i64.or (local.get $a0) (local.get $b0)) (call $unsigned (i64.or (local.get $a1) (local.get $b1)))))
      (then (return (i32.const 0))))
    ;; As unsigned integers, the bits are in the reverse order if either number is negative.
    (i32.mul
      (i32.sub (call $is_less (local.get $b0) (local.get $b1) (local.get $a0) (local.get $a1))
        (call $is_less (local.get $a0) (local.get $a1) (local.get $b0) (local.get $b1)))
      (select (i32.const -1) (i32.const 1) (i64.lt_s (i64.or (local.get $a1) (local.get $b1)) (i64.const 0)))))

  ;; The same, but -1 if either is NaN.
  (func (export "emscripten:__gttf2") (export "emscripten:__getf2") (param $a0 i64) (param $a1 i64) (param $b0 i64) (param $b1 i64) (result i32)
    (i32.sub (i32.const 0) (call $compare (local.get $b0) (local.get $b1) (local.get $a0) (local.get $a1))))

  (func (export "emscripten:__signbitl") (param $low i64) (param $high i64) (result i32)
    (i64.lt_s (local.get $high) (i64.const 0)))

  ;; Returns 0 to 4, for NaN, infinity, zero, a subnormal and a normal number.
  (func (export "emscripten:__fpclassifyl") (param $low i64) (param $high i64) (result i32)
    (local $kind f64)
    (local.set $kind (f64.abs (call $kind (local.get $low) (local.get $high))))
    (if (f64.eq (local.get $kind) (f64.const 0)) (then (return (i32.const 2))))
    (if (call $is_special (local.get $kind)) (then (return (f64.eq (local.get $kind) (f64.const inf)))))
    (select (i32.const 3) (i32.const 4) (i64.eqz (call $exponent (local.get $high)))))

  ;; Conversion from other types

  (func $from_double (export "emscripten:__extenddftf2") (param $out i32) (param $number f64)
    (local $bits i64) (local $exponent i64) (local $fraction i64) (local $is_normal i64)
    (local.set $bits (i64.reinterpret_f64 (local.get $number)))
    (local.set $exponent (i64.shr_u (call $unsigned (local.get $bits)) (i64.const 52)))
    (local.set $fraction (i64.and (local.get $bits) (i64.const 0xfffffffffffff)))
    (if (i64.eq (local.get $exponent) (i64.const 0x7ff))
      (then (return (call $store (local.get $out) (call $shift_left (local.get $fraction) (i64.const 0) (i64.const 60))
        (i64.or (i64.or (call $sign (local.get $bits)) (i64.const 0x7fff000000000000)))))))
    (local.set $is_normal (call $sticky (local.get $exponent)))
    ;; 15435 is 16383 + 126 - 1074, since a subnormal `double` counts in units of 2^-1074.
    (call $pack (local.get $out) (call $sign (local.get $bits))
      (i64.sub (i64.add (local.get $exponent) (i64.const 15435)) (local.get $is_normal))
      (i64.or (local.get $fraction) (i64.shl (local.get $is_normal) (i64.const 52))) (i64.const 0)))

  (func (export "emscripten:__extendsftf2") (param $out i32) (param $number f32)
    (call $from_double (local.get $out) (f64.promote_f32 (local.get $number))))
  (func (export "emscripten:__floatsitf") (param $out i32) (param $number i32)
    (call $from_double (local.get $out) (f64.convert_i32_s (local.get $number))))
  (func (export "emscripten:__floatunsitf") (param $out i32) (param $number i32)
    (call $from_double (local.get $out) (f64.convert_i32_u (local.get $number))))

  ;; An unpacked number with the exponent 16383 + 126 is an integer.
  (func (export "emscripten:__floatunditf") (param $out i32) (param $number i64)
    (call $pack (local.get $out) (i64.const 0) (i64.const 16509) (local.get $number) (i64.const 0)))
  (func (export "emscripten:__floatditf") (param $out i32) (param $number i64)
    (call $pack (local.get $out) (call $sign (local.get $number)) (i64.const 16509)
      (call $negate_if_negative (local.get $number) (local.get $number)) (i64.const 0)))

  (func $negate_if_negative (param $number i64) (param $sign i64) (result i64)
    (select (i64.sub (i64.const 0) (local.get $number)) (local.get $number) (i64.lt_s (local.get $sign) (i64.const 0))))

  ;; Conversion to other types

  ;; Returns the bits of the nearest positive number in a format with `$width` bits of fraction.
  (func $narrow (param $low i64) (param $high i64) (param $width i64) (param $bias i64) (result i64)
    (local $exponent i64) (local $dropped i64)
    (call $unpack (local.get $low) (local.get $high)) (local.set $high) (local.set $low) (local.set $exponent)
    (local.set $exponent (i64.add (i64.sub (local.get $exponent) (i64.const 16383)) (local.get $bias)))
    (local.set $bias (i64.shl (local.get $bias) (i64.const 1)))
    (if (i64.gt_s (local.get $exponent) (local.get $bias))
      (then (return (i64.shl (i64.add (local.get $bias) (i64.const 1)) (local.get $width)))))
    (if (i64.lt_s (local.get $exponent) (i64.const 1))
      (then
        (call $shift_right (local.get $low) (local.get $high) (i64.sub (i64.const 1) (local.get $exponent)))
        (local.set $high) (local.set $low) (local.set $exponent (i64.const 1))))
    (local.set $high (i64.or (local.get $high) (call $sticky (local.get $low))))
    (local.set $dropped (i64.sub (i64.const 62) (local.get $width)))
    ;; This rounds as `$pack` does: it adds just under half a unit, and 1 more to an odd number.
    (local.set $high (i64.add
      (i64.add (local.get $high) (i64.shr_u (i64.const -1) (i64.sub (i64.const 65) (local.get $dropped))))
      (i64.and (i64.shr_u (local.get $high) (local.get $dropped)) (i64.const 1))))
    (i64.add (i64.shr_u (local.get $high) (local.get $dropped))
      (i64.shl (i64.sub (local.get $exponent) (i64.const 1)) (local.get $width))))

  (func (export "emscripten:__trunctfdf2") (param $low i64) (param $high i64) (result f64)
    (local $kind f64)
    (if (call $is_special (local.tee $kind (call $kind (local.get $low) (local.get $high))))
      (then (return (local.get $kind))))
    (f64.mul (local.get $kind)
      (f64.reinterpret_i64 (call $narrow (local.get $low) (local.get $high) (i64.const 52) (i64.const 1023)))))

  (func (export "emscripten:__trunctfsf2") (param $low i64) (param $high i64) (result f32)
    (local $kind f64)
    (if (call $is_special (local.tee $kind (call $kind (local.get $low) (local.get $high))))
      (then (return (f32.demote_f64 (local.get $kind)))))
    (f32.mul (f32.demote_f64 (local.get $kind))
      (f32.reinterpret_i32 (i32.wrap_i64 (call $narrow (local.get $low) (local.get $high) (i64.const 23) (i64.const 127))))))

  ;; Rounds toward zero. C leaves a result beyond the type's range undefined, and here it is the nearest limit.
  (func $to_integer (param $low i64) (param $high i64) (param $maximum i64) (param $minimum i64) (result i64)
    (local $power i64) (local $size i64) (local $limit i64)
    (local.set $power (i64.sub (call $exponent (local.get $high)) (i64.const 16383)))
    (if (i64.lt_s (local.get $power) (i64.const 0)) (then (return (i64.const 0))))
    (local.set $size (i64.or (i64.const 0x8000000000000000)
      (i64.or (i64.shl (local.get $high) (i64.const 15)) (i64.shr_u (local.get $low) (i64.const 49)))))
    (local.set $size (select (i64.const -1) (i64.shr_u (local.get $size) (i64.sub (i64.const 63) (local.get $power)))
      (i64.gt_s (local.get $power) (i64.const 63))))
    (local.set $limit (select (i64.sub (i64.const 0) (local.get $minimum)) (local.get $maximum)
      (i64.lt_s (local.get $high) (i64.const 0))))
    (call $negate_if_negative
      (select (local.get $size) (local.get $limit) (i64.lt_u (local.get $size) (local.get $limit))) (local.get $high)))

  (func (export "emscripten:__fixtfdi") (param $low i64) (param $high i64) (result i64)
    (call $to_integer (local.get $low) (local.get $high) (i64.const 0x7fffffffffffffff) (i64.const -0x8000000000000000)))
  (func (export "emscripten:__fixunstfdi") (param $low i64) (param $high i64) (result i64)
    (call $to_integer (local.get $low) (local.get $high) (i64.const 0xffffffffffffffff) (i64.const 0)))
  (func (export "emscripten:__fixtfsi") (param $low i64) (param $high i64) (result i32)
    (i32.wrap_i64 (call $to_integer (local.get $low) (local.get $high) (i64.const 0x7fffffff) (i64.const -0x80000000))))
  (func (export "emscripten:__fixunstfsi") (param $low i64) (param $high i64) (result i32)
    (i32.wrap_i64 (call $to_integer (local.get $low) (local.get $high) (i64.const 0xffffffff) (i64.const 0))))
)
