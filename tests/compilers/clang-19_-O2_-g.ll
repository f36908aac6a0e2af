; ModuleID = 'weigh.c'
source_filename = "weigh.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

@weights = internal unnamed_addr constant [4 x i8] c"\03\05\07\0B", align 1, !dbg !0

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: read) uwtable
define dso_local i32 @weigh(ptr noalias nocapture noundef readonly %0, i64 noundef %1, i1 noundef zeroext %2) local_unnamed_addr #0 !dbg !18 {
    #dbg_value(ptr %0, !27, !DIExpression(), !38)
    #dbg_value(i64 %1, !28, !DIExpression(), !38)
    #dbg_value(i1 %2, !29, !DIExpression(DW_OP_LLVM_convert, 1, DW_ATE_unsigned, DW_OP_LLVM_convert, 8, DW_ATE_unsigned, DW_OP_stack_value), !38)
    #dbg_value(i16 1, !30, !DIExpression(DW_OP_LLVM_fragment, 0, 16), !38)
    #dbg_value(i16 poison, !30, !DIExpression(DW_OP_LLVM_fragment, 16, 16), !38)
    #dbg_value(i32 2, !30, !DIExpression(DW_OP_LLVM_fragment, 32, 32), !38)
    #dbg_value(i64 0, !36, !DIExpression(), !39)
  %4 = icmp eq i64 %1, 0, !dbg !40
  br i1 %4, label %31, label %5, !dbg !42

5:                                                ; preds = %3
  %6 = and i64 %1, 3, !dbg !42
  %7 = icmp ult i64 %1, 4, !dbg !42
  br i1 %7, label %10, label %8, !dbg !42

8:                                                ; preds = %5
  %9 = and i64 %1, -4, !dbg !42
  br label %33, !dbg !42

10:                                               ; preds = %33, %5
  %11 = phi i32 [ poison, %5 ], [ %59, %33 ]
  %12 = phi i64 [ 0, %5 ], [ %60, %33 ]
  %13 = phi i32 [ 2, %5 ], [ %59, %33 ]
  %14 = icmp eq i64 %6, 0, !dbg !42
  br i1 %14, label %31, label %15, !dbg !42

15:                                               ; preds = %10, %15
  %16 = phi i64 [ %28, %15 ], [ %12, %10 ]
  %17 = phi i32 [ %27, %15 ], [ %13, %10 ]
  %18 = phi i64 [ %29, %15 ], [ 0, %10 ]
    #dbg_value(i64 %16, !36, !DIExpression(), !39)
    #dbg_value(i32 %17, !30, !DIExpression(DW_OP_LLVM_fragment, 32, 32), !38)
  %19 = getelementptr inbounds i8, ptr %0, i64 %16, !dbg !43
  %20 = load i8, ptr %19, align 1, !dbg !43, !tbaa !44
  %21 = zext i8 %20 to i32, !dbg !43
  %22 = and i64 %16, 3, !dbg !47
  %23 = getelementptr inbounds [4 x i8], ptr @weights, i64 0, i64 %22, !dbg !48
  %24 = load i8, ptr %23, align 1, !dbg !48, !tbaa !44
  %25 = zext i8 %24 to i32, !dbg !48
  %26 = mul nuw nsw i32 %25, %21, !dbg !49
  %27 = add nuw nsw i32 %26, %17, !dbg !50
    #dbg_value(i32 %27, !30, !DIExpression(DW_OP_LLVM_fragment, 32, 32), !38)
  %28 = add nuw i64 %16, 1, !dbg !51
    #dbg_value(i64 %28, !36, !DIExpression(), !39)
  %29 = add i64 %18, 1, !dbg !42
  %30 = icmp eq i64 %29, %6, !dbg !42
  br i1 %30, label %31, label %15, !dbg !42, !llvm.loop !52

31:                                               ; preds = %10, %15, %3
  %32 = phi i32 [ 2, %3 ], [ %11, %10 ], [ %27, %15 ], !dbg !38
  br i1 %2, label %63, label %65, !dbg !54

33:                                               ; preds = %33, %8
  %34 = phi i64 [ 0, %8 ], [ %60, %33 ]
  %35 = phi i32 [ 2, %8 ], [ %59, %33 ]
  %36 = phi i64 [ 0, %8 ], [ %61, %33 ]
    #dbg_value(i64 %34, !36, !DIExpression(), !39)
    #dbg_value(i32 %35, !30, !DIExpression(DW_OP_LLVM_fragment, 32, 32), !38)
  %37 = getelementptr inbounds i8, ptr %0, i64 %34, !dbg !43
  %38 = load i8, ptr %37, align 1, !dbg !43, !tbaa !44
  %39 = zext i8 %38 to i32, !dbg !43
  %40 = mul nuw nsw i32 %39, 3, !dbg !49
  %41 = add nuw nsw i32 %40, %35, !dbg !50
    #dbg_value(i32 %41, !30, !DIExpression(DW_OP_LLVM_fragment, 32, 32), !38)
  %42 = or disjoint i64 %34, 1, !dbg !51
    #dbg_value(i64 %42, !36, !DIExpression(), !39)
  %43 = getelementptr inbounds i8, ptr %0, i64 %42, !dbg !43
  %44 = load i8, ptr %43, align 1, !dbg !43, !tbaa !44
  %45 = zext i8 %44 to i32, !dbg !43
  %46 = mul nuw nsw i32 %45, 5, !dbg !49
  %47 = add nuw nsw i32 %46, %41, !dbg !50
    #dbg_value(i32 %47, !30, !DIExpression(DW_OP_LLVM_fragment, 32, 32), !38)
  %48 = or disjoint i64 %34, 2, !dbg !51
    #dbg_value(i64 %48, !36, !DIExpression(), !39)
  %49 = getelementptr inbounds i8, ptr %0, i64 %48, !dbg !43
  %50 = load i8, ptr %49, align 1, !dbg !43, !tbaa !44
  %51 = zext i8 %50 to i32, !dbg !43
  %52 = mul nuw nsw i32 %51, 7, !dbg !49
  %53 = add nuw nsw i32 %52, %47, !dbg !50
    #dbg_value(i32 %53, !30, !DIExpression(DW_OP_LLVM_fragment, 32, 32), !38)
  %54 = or disjoint i64 %34, 3, !dbg !51
    #dbg_value(i64 %54, !36, !DIExpression(), !39)
  %55 = getelementptr inbounds i8, ptr %0, i64 %54, !dbg !43
  %56 = load i8, ptr %55, align 1, !dbg !43, !tbaa !44
  %57 = zext i8 %56 to i32, !dbg !43
  %58 = mul nuw nsw i32 %57, 11, !dbg !49
  %59 = add nuw nsw i32 %58, %53, !dbg !50
    #dbg_value(i32 %59, !30, !DIExpression(DW_OP_LLVM_fragment, 32, 32), !38)
  %60 = add nuw i64 %34, 4, !dbg !51
    #dbg_value(i64 %60, !36, !DIExpression(), !39)
  %61 = add i64 %36, 4, !dbg !42
  %62 = icmp eq i64 %61, %9, !dbg !42
  br i1 %62, label %10, label %33, !dbg !42, !llvm.loop !55

63:                                               ; preds = %31
  %64 = sub nsw i32 0, %32, !dbg !59
  br label %68, !dbg !54

65:                                               ; preds = %31
  %66 = tail call range(i32 0, 32) i32 @llvm.ctpop.i32(i32 %32), !dbg !60
  %67 = add nuw nsw i32 %66, 1, !dbg !61
  br label %68, !dbg !54

68:                                               ; preds = %65, %63
  %69 = phi i32 [ %64, %63 ], [ %67, %65 ], !dbg !54
  ret i32 %69, !dbg !62
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.ctpop.i32(i32) #1

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: read) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!10, !11, !12, !13, !14, !15, !16}
!llvm.ident = !{!17}

!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
!1 = distinct !DIGlobalVariable(name: "weights", scope: !2, file: !3, line: 6, type: !5, isLocal: true, isDefinition: true)
!2 = distinct !DICompileUnit(language: DW_LANG_C11, file: !3, producer: "Debian clang version 19.1.7 (3~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, globals: !4, splitDebugInlining: false, nameTableKind: None)
!3 = !DIFile(filename: "weigh.c", directory: ".", checksumkind: CSK_MD5, checksum: "b18b16ea9b1a8f09d3559621ffdedda5")
!4 = !{!0}
!5 = !DICompositeType(tag: DW_TAG_array_type, baseType: !6, size: 32, elements: !8)
!6 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !7)
!7 = !DIBasicType(name: "unsigned char", size: 8, encoding: DW_ATE_unsigned_char)
!8 = !{!9}
!9 = !DISubrange(count: 4)
!10 = !{i32 7, !"Dwarf Version", i32 5}
!11 = !{i32 2, !"Debug Info Version", i32 3}
!12 = !{i32 1, !"wchar_size", i32 4}
!13 = !{i32 8, !"PIC Level", i32 2}
!14 = !{i32 7, !"PIE Level", i32 2}
!15 = !{i32 7, !"uwtable", i32 2}
!16 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!17 = !{!"Debian clang version 19.1.7 (3~deb12u1)"}
!18 = distinct !DISubprogram(name: "weigh", scope: !3, file: !3, line: 8, type: !19, scopeLine: 8, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !26)
!19 = !DISubroutineType(types: !20)
!20 = !{!21, !22, !24, !25}
!21 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!22 = !DIDerivedType(tag: DW_TAG_restrict_type, baseType: !23)
!23 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !6, size: 64)
!24 = !DIBasicType(name: "unsigned long", size: 64, encoding: DW_ATE_unsigned)
!25 = !DIBasicType(name: "_Bool", size: 8, encoding: DW_ATE_boolean)
!26 = !{!27, !28, !29, !30, !36}
!27 = !DILocalVariable(name: "bytes", arg: 1, scope: !18, file: !3, line: 8, type: !22)
!28 = !DILocalVariable(name: "n", arg: 2, scope: !18, file: !3, line: 8, type: !24)
!29 = !DILocalVariable(name: "negate", arg: 3, scope: !18, file: !3, line: 8, type: !25)
!30 = !DILocalVariable(name: "sums", scope: !18, file: !3, line: 9, type: !31)
!31 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "sums", file: !3, line: 2, size: 64, elements: !32)
!32 = !{!33, !35}
!33 = !DIDerivedType(tag: DW_TAG_member, name: "low", scope: !31, file: !3, line: 3, baseType: !34, size: 16)
!34 = !DIBasicType(name: "short", size: 16, encoding: DW_ATE_signed)
!35 = !DIDerivedType(tag: DW_TAG_member, name: "high", scope: !31, file: !3, line: 4, baseType: !21, size: 32, offset: 32)
!36 = !DILocalVariable(name: "i", scope: !37, file: !3, line: 10, type: !24)
!37 = distinct !DILexicalBlock(scope: !18, file: !3, line: 10, column: 5)
!38 = !DILocation(line: 0, scope: !18)
!39 = !DILocation(line: 0, scope: !37)
!40 = !DILocation(line: 10, column: 33, scope: !41)
!41 = distinct !DILexicalBlock(scope: !37, file: !3, line: 10, column: 5)
!42 = !DILocation(line: 10, column: 5, scope: !37)
!43 = !DILocation(line: 11, column: 22, scope: !41)
!44 = !{!45, !45, i64 0}
!45 = !{!"omnipotent char", !46, i64 0}
!46 = !{!"Simple C/C++ TBAA"}
!47 = !DILocation(line: 11, column: 43, scope: !41)
!48 = !DILocation(line: 11, column: 33, scope: !41)
!49 = !DILocation(line: 11, column: 31, scope: !41)
!50 = !DILocation(line: 11, column: 19, scope: !41)
!51 = !DILocation(line: 10, column: 39, scope: !41)
!52 = distinct !{!52, !53}
!53 = !{!"llvm.loop.unroll.disable"}
!54 = !DILocation(line: 12, column: 12, scope: !18)
!55 = distinct !{!55, !42, !56, !57, !58}
!56 = !DILocation(line: 11, column: 46, scope: !37)
!57 = !{!"llvm.loop.mustprogress"}
!58 = !{!"llvm.loop.isvectorized", i32 1}
!59 = !DILocation(line: 12, column: 21, scope: !18)
!60 = !DILocation(line: 12, column: 34, scope: !18)
!61 = !DILocation(line: 12, column: 64, scope: !18)
!62 = !DILocation(line: 12, column: 5, scope: !18)
