; ModuleID = 'weigh.70b10a05ec80264a-cgu.0'
source_filename = "weigh.70b10a05ec80264a-cgu.0"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@anon.b1275ae967fdbd25d1692fa5e2f547e0.0 = private unnamed_addr constant [4 x i8] c"\03\05\07\0B", align 1

; Function Attrs: nofree norecurse nosync nounwind nonlazybind memory(argmem: read) uwtable
define noundef i32 @weigh(ptr noalias noundef nonnull readonly align 1 captures(none) %bytes.0, i64 noundef range(i64 0, -9223372036854775808) %bytes.1, i1 noundef zeroext %negate) unnamed_addr #0 !dbg !7 {
start:
    #dbg_value(ptr %bytes.0, !24, !DIExpression(DW_OP_LLVM_fragment, 0, 64), !29)
    #dbg_value(i64 %bytes.1, !24, !DIExpression(DW_OP_LLVM_fragment, 64, 64), !29)
    #dbg_value(i1 %negate, !25, !DIExpression(DW_OP_LLVM_convert, 1, DW_ATE_unsigned, DW_OP_LLVM_convert, 8, DW_ATE_unsigned, DW_OP_stack_value), !29)
    #dbg_value(i32 2, !26, !DIExpression(), !30)
    #dbg_value(i32 2, !31, !DIExpression(), !41)
    #dbg_value(i64 0, !28, !DIExpression(), !30)
  %_57.not = icmp eq i64 %bytes.1, 0, !dbg !43
  br i1 %_57.not, label %bb5, label %bb4.preheader15, !dbg !43

bb4.preheader15:                                  ; preds = %start
  %xtraiter = and i64 %bytes.1, 3, !dbg !43
  %0 = icmp samesign ult i64 %bytes.1, 4, !dbg !43
  br i1 %0, label %bb4.epil.preheader, label %bb4.preheader15.new, !dbg !43

bb4.preheader15.new:                              ; preds = %bb4.preheader15
  %unroll_iter = and i64 %bytes.1, 9223372036854775804, !dbg !43
  br label %bb4, !dbg !43

bb5.loopexit.unr-lcssa:                           ; preds = %bb4
  %lcmp.mod.not = icmp eq i64 %xtraiter, 0, !dbg !43
  br i1 %lcmp.mod.not, label %bb5, label %bb4.epil.preheader, !dbg !43

bb4.epil.preheader:                               ; preds = %bb5.loopexit.unr-lcssa, %bb4.preheader15
  %sum.sroa.0.09.epil.init = phi i32 [ 2, %bb4.preheader15 ], [ %18, %bb5.loopexit.unr-lcssa ]
  %i.sroa.0.08.epil.init = phi i64 [ 0, %bb4.preheader15 ], [ %19, %bb5.loopexit.unr-lcssa ]
  %lcmp.mod17 = icmp ne i64 %xtraiter, 0, !dbg !43
  tail call void @llvm.assume(i1 %lcmp.mod17), !dbg !43
  br label %bb4.epil, !dbg !43

bb4.epil:                                         ; preds = %bb4.epil, %bb4.epil.preheader
  %sum.sroa.0.09.epil = phi i32 [ %3, %bb4.epil ], [ %sum.sroa.0.09.epil.init, %bb4.epil.preheader ]
  %i.sroa.0.08.epil = phi i64 [ %4, %bb4.epil ], [ %i.sroa.0.08.epil.init, %bb4.epil.preheader ]
  %epil.iter = phi i64 [ %epil.iter.next, %bb4.epil ], [ 0, %bb4.epil.preheader ]
    #dbg_value(i32 %sum.sroa.0.09.epil, !31, !DIExpression(), !41)
    #dbg_value(i64 %i.sroa.0.08.epil, !28, !DIExpression(), !30)
  %_16.epil = and i64 %i.sroa.0.08.epil, 3, !dbg !44
  %1 = getelementptr inbounds nuw i8, ptr %bytes.0, i64 %i.sroa.0.08.epil, !dbg !45
  %_10.epil = load i8, ptr %1, align 1, !dbg !45, !noundef !21
  %_9.epil = zext i8 %_10.epil to i32, !dbg !45
  %2 = getelementptr inbounds nuw i8, ptr @anon.b1275ae967fdbd25d1692fa5e2f547e0.0, i64 %_16.epil, !dbg !46
  %_14.epil = load i8, ptr %2, align 1, !dbg !46, !noundef !21
  %_13.epil = zext i8 %_14.epil to i32, !dbg !46
  %_8.epil = mul nuw nsw i32 %_13.epil, %_9.epil, !dbg !45
  %3 = add i32 %_8.epil, %sum.sroa.0.09.epil, !dbg !47
    #dbg_value(i32 %3, !26, !DIExpression(), !30)
    #dbg_value(i32 %3, !31, !DIExpression(), !41)
  %4 = add nuw nsw i64 %i.sroa.0.08.epil, 1, !dbg !48
    #dbg_value(i64 %4, !28, !DIExpression(), !30)
  %epil.iter.next = add i64 %epil.iter, 1, !dbg !43
  %epil.iter.cmp.not = icmp eq i64 %epil.iter.next, %xtraiter, !dbg !43
  br i1 %epil.iter.cmp.not, label %bb5, label %bb4.epil, !dbg !43, !llvm.loop !49

bb5:                                              ; preds = %bb5.loopexit.unr-lcssa, %bb4.epil, %start
  %sum.sroa.0.0.lcssa = phi i32 [ 2, %start ], [ %18, %bb5.loopexit.unr-lcssa ], [ %3, %bb4.epil ], !dbg !29
  br i1 %negate, label %bb6, label %bb7, !dbg !51

bb7:                                              ; preds = %bb5
    #dbg_value(i32 %sum.sroa.0.0.lcssa, !52, !DIExpression(), !59)
  %5 = tail call range(i32 0, 33) i32 @llvm.ctpop.i32(i32 %sum.sroa.0.0.lcssa), !dbg !61
  %6 = add nuw nsw i32 %5, 1, !dbg !62
  br label %bb8, !dbg !63

bb6:                                              ; preds = %bb5
  %7 = sub i32 0, %sum.sroa.0.0.lcssa, !dbg !64
  br label %bb8, !dbg !63

bb8:                                              ; preds = %bb6, %bb7
  %_0.sroa.0.0 = phi i32 [ %7, %bb6 ], [ %6, %bb7 ], !dbg !65
  ret i32 %_0.sroa.0.0, !dbg !66

bb4:                                              ; preds = %bb4, %bb4.preheader15.new
  %sum.sroa.0.09 = phi i32 [ 2, %bb4.preheader15.new ], [ %18, %bb4 ]
  %i.sroa.0.08 = phi i64 [ 0, %bb4.preheader15.new ], [ %19, %bb4 ]
  %niter = phi i64 [ 0, %bb4.preheader15.new ], [ %niter.next.3, %bb4 ]
    #dbg_value(i32 %sum.sroa.0.09, !31, !DIExpression(), !41)
    #dbg_value(i64 %i.sroa.0.08, !28, !DIExpression(), !30)
  %8 = getelementptr inbounds nuw i8, ptr %bytes.0, i64 %i.sroa.0.08, !dbg !45
  %_10 = load i8, ptr %8, align 1, !dbg !45, !noundef !21
  %_9 = zext i8 %_10 to i32, !dbg !45
  %_8 = mul nuw nsw i32 %_9, 3, !dbg !45
  %9 = add i32 %_8, %sum.sroa.0.09, !dbg !47
    #dbg_value(i32 %9, !26, !DIExpression(), !30)
    #dbg_value(i32 %9, !31, !DIExpression(), !41)
    #dbg_value(i64 %i.sroa.0.08, !28, !DIExpression(DW_OP_constu, 1, DW_OP_or, DW_OP_stack_value), !30)
  %10 = getelementptr inbounds nuw i8, ptr %bytes.0, i64 %i.sroa.0.08, !dbg !45
  %11 = getelementptr inbounds nuw i8, ptr %10, i64 1, !dbg !45
  %_10.1 = load i8, ptr %11, align 1, !dbg !45, !noundef !21
  %_9.1 = zext i8 %_10.1 to i32, !dbg !45
  %_8.1 = mul nuw nsw i32 %_9.1, 5, !dbg !45
  %12 = add i32 %_8.1, %9, !dbg !47
    #dbg_value(i32 %12, !26, !DIExpression(), !30)
    #dbg_value(i32 %12, !31, !DIExpression(), !41)
    #dbg_value(i64 %i.sroa.0.08, !28, !DIExpression(DW_OP_constu, 2, DW_OP_or, DW_OP_stack_value), !30)
  %13 = getelementptr inbounds nuw i8, ptr %bytes.0, i64 %i.sroa.0.08, !dbg !45
  %14 = getelementptr inbounds nuw i8, ptr %13, i64 2, !dbg !45
  %_10.2 = load i8, ptr %14, align 1, !dbg !45, !noundef !21
  %_9.2 = zext i8 %_10.2 to i32, !dbg !45
  %_8.2 = mul nuw nsw i32 %_9.2, 7, !dbg !45
  %15 = add i32 %_8.2, %12, !dbg !47
    #dbg_value(i32 %15, !26, !DIExpression(), !30)
    #dbg_value(i32 %15, !31, !DIExpression(), !41)
    #dbg_value(i64 %i.sroa.0.08, !28, !DIExpression(DW_OP_constu, 3, DW_OP_or, DW_OP_stack_value), !30)
  %16 = getelementptr inbounds nuw i8, ptr %bytes.0, i64 %i.sroa.0.08, !dbg !45
  %17 = getelementptr inbounds nuw i8, ptr %16, i64 3, !dbg !45
  %_10.3 = load i8, ptr %17, align 1, !dbg !45, !noundef !21
  %_9.3 = zext i8 %_10.3 to i32, !dbg !45
  %_8.3 = mul nuw nsw i32 %_9.3, 11, !dbg !45
  %18 = add i32 %_8.3, %15, !dbg !47
    #dbg_value(i32 %18, !26, !DIExpression(), !30)
    #dbg_value(i32 %18, !31, !DIExpression(), !41)
  %19 = add nuw nsw i64 %i.sroa.0.08, 4, !dbg !48
    #dbg_value(i64 %19, !28, !DIExpression(), !30)
  %niter.next.3 = add i64 %niter, 4, !dbg !43
  %niter.ncmp.3 = icmp eq i64 %niter.next.3, %unroll_iter, !dbg !43
  br i1 %niter.ncmp.3, label %bb5.loopexit.unr-lcssa, label %bb4, !dbg !43, !llvm.loop !67
}

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.ctpop.i32(i32) #1

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: write)
declare void @llvm.assume(i1 noundef) #2

attributes #0 = { nofree norecurse nosync nounwind nonlazybind memory(argmem: read) uwtable "probe-stack"="inline-asm" "target-cpu"="x86-64" }
attributes #1 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: write) }

!llvm.module.flags = !{!0, !1, !2, !3}
!llvm.ident = !{!4}
!llvm.dbg.cu = !{!5}

!0 = !{i32 8, !"PIC Level", i32 2}
!1 = !{i32 2, !"RtLibUseGOT", i32 1}
!2 = !{i32 7, !"Dwarf Version", i32 4}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{!"rustc version 1.95.0 (59807616e 2026-04-14)"}
!5 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !6, producer: "clang LLVM (rustc version 1.95.0 (59807616e 2026-04-14))", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!6 = !DIFile(filename: "weigh.rs/@/weigh.70b10a05ec80264a-cgu.0", directory: ".")
!7 = distinct !DISubprogram(name: "weigh", scope: !9, file: !8, line: 6, type: !10, scopeLine: 6, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !5, templateParams: !21, retainedNodes: !23)
!8 = !DIFile(filename: "weigh.rs", directory: ".", checksumkind: CSK_MD5, checksum: "7cd556752cd59df3118e8a00d17af44a")
!9 = !DINamespace(name: "weigh", scope: null)
!10 = !DISubroutineType(types: !11)
!11 = !{!12, !13, !22}
!12 = !DIBasicType(name: "i32", size: 32, encoding: DW_ATE_signed)
!13 = !DICompositeType(tag: DW_TAG_structure_type, name: "&[u8]", file: !14, size: 128, align: 64, elements: !15, templateParams: !21, identifier: "31681e0c10b314f1f33e38b2779acbb4")
!14 = !DIFile(filename: "<unknown>", directory: "")
!15 = !{!16, !19}
!16 = !DIDerivedType(tag: DW_TAG_member, name: "data_ptr", scope: !13, file: !14, baseType: !17, size: 64, align: 64)
!17 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !18, size: 64, align: 64, dwarfAddressSpace: 0)
!18 = !DIBasicType(name: "u8", size: 8, encoding: DW_ATE_unsigned)
!19 = !DIDerivedType(tag: DW_TAG_member, name: "length", scope: !13, file: !14, baseType: !20, size: 64, align: 64, offset: 64)
!20 = !DIBasicType(name: "usize", size: 64, encoding: DW_ATE_unsigned)
!21 = !{}
!22 = !DIBasicType(name: "bool", size: 8, encoding: DW_ATE_boolean)
!23 = !{!24, !25, !26, !28}
!24 = !DILocalVariable(name: "bytes", arg: 1, scope: !7, file: !8, line: 6, type: !13)
!25 = !DILocalVariable(name: "negate", arg: 2, scope: !7, file: !8, line: 6, type: !22)
!26 = !DILocalVariable(name: "sum", scope: !27, file: !8, line: 7, type: !12, align: 32)
!27 = distinct !DILexicalBlock(scope: !7, file: !8, line: 7, column: 5)
!28 = !DILocalVariable(name: "i", scope: !27, file: !8, line: 7, type: !20, align: 64)
!29 = !DILocation(line: 0, scope: !7)
!30 = !DILocation(line: 0, scope: !27)
!31 = !DILocalVariable(name: "self", arg: 1, scope: !32, file: !33, line: 76, type: !12)
!32 = distinct !DISubprogram(name: "count_ones", linkageName: "_RNvMs0_NtCsgEmfK2I1SDS_4core3numl10count_ones", scope: !34, file: !33, line: 76, type: !37, scopeLine: 76, flags: DIFlagPrototyped, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized, unit: !5, templateParams: !21, retainedNodes: !40)
!33 = !DIFile(filename: "library/core/src/num/int_macros.rs", directory: "/rustc/59807616e1fa2540724bfbac14d7976d7e4a3860", checksumkind: CSK_MD5, checksum: "25372f0d2fb76edc2f95599cb5b8df1b")
!34 = !DINamespace(name: "{impl#2}", scope: !35)
!35 = !DINamespace(name: "num", scope: !36)
!36 = !DINamespace(name: "core", scope: null)
!37 = !DISubroutineType(types: !38)
!38 = !{!39, !12}
!39 = !DIBasicType(name: "u32", size: 32, encoding: DW_ATE_unsigned)
!40 = !{!31}
!41 = !DILocation(line: 0, scope: !32, inlinedAt: !42)
!42 = !DILocation(line: 12, column: 35, scope: !27)
!43 = !DILocation(line: 8, column: 11, scope: !27)
!44 = !DILocation(line: 9, column: 42, scope: !27)
!45 = !DILocation(line: 9, column: 16, scope: !27)
!46 = !DILocation(line: 9, column: 34, scope: !27)
!47 = !DILocation(line: 9, column: 9, scope: !27)
!48 = !DILocation(line: 10, column: 9, scope: !27)
!49 = distinct !{!49, !50}
!50 = !{!"llvm.loop.unroll.disable"}
!51 = !DILocation(line: 12, column: 8, scope: !27)
!52 = !DILocalVariable(name: "self", arg: 1, scope: !53, file: !54, line: 84, type: !39)
!53 = distinct !DISubprogram(name: "count_ones", linkageName: "_RNvMs6_NtCsgEmfK2I1SDS_4core3numm10count_ones", scope: !55, file: !54, line: 84, type: !56, scopeLine: 84, flags: DIFlagPrototyped, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized, unit: !5, templateParams: !21, retainedNodes: !58)
!54 = !DIFile(filename: "library/core/src/num/uint_macros.rs", directory: "/rustc/59807616e1fa2540724bfbac14d7976d7e4a3860", checksumkind: CSK_MD5, checksum: "de2f29a3485fc28d710ba6c3062e6efa")
!55 = !DINamespace(name: "{impl#8}", scope: !35)
!56 = !DISubroutineType(types: !57)
!57 = !{!39, !39}
!58 = !{!52}
!59 = !DILocation(line: 0, scope: !53, inlinedAt: !60)
!60 = !DILocation(line: 76, column: 69, scope: !32, inlinedAt: !42)
!61 = !DILocation(line: 85, column: 20, scope: !53, inlinedAt: !60)
!62 = !DILocation(line: 12, column: 31, scope: !27)
!63 = !DILocation(line: 12, column: 5, scope: !27)
!64 = !DILocation(line: 12, column: 17, scope: !27)
!65 = !DILocation(line: 12, scope: !27)
!66 = !DILocation(line: 13, column: 2, scope: !7)
!67 = distinct !{!67, !68}
!68 = !{!"llvm.loop.isvectorized", i32 1}
