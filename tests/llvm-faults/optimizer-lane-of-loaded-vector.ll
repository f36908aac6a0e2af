; LLVM 22 on cpu:x86-64 with default<O3>
; The load and the extract become one load through a getelementptr, which steps by 8 bytes. The lanes are 6 apart.
define i48 @kernel(i32 %lane) {
  %index = and i32 %lane, 1
  %vector = load <2 x i48>, ptr @bytes
  %r = extractelement <2 x i48> %vector, i32 %index
  ret i48 %r
}

@bytes = global [16 x i8] c"0123456789abcdef", align 16
