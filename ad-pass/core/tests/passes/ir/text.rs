//! The text form and the verifier.

use crate::harness::*;
use zymase_core::ir::normalize::normalize;
use zymase_core::ir::text::{Printer, parse};
use zymase_core::ir::verify;
use zymase_core::pipeline::Pass;

/// The product of the entries, by way of a heap copy.
const PRODUCT: &str = "
    fn @loss(%x: ptr, %count: i64) -> f64 {
        %size = shl[nuw] %count, 3
        %copy = allocate %size, 8
        copy[disjoint] %copy, %x, %size
        jump each(0, 1.0)
    each(%i: i64, %before: f64):
        %place = offset[scale=8 nsw] %copy, %i
        %factor: f64 = load[align=8] %place
        %product = fmul %before, %factor
        %next = add[nuw] %i, 1
        %more = ne %next, %count
        branch %more, each(%next, %product), done(%product)
    done(%result: f64):
        free %copy, %size, 8
        return %result
    }";

fn others(x: &[f64]) -> Vec<f64> {
    (0..x.len()).map(|i| x[..i].iter().chain(&x[i + 1..]).product()).collect()
}

#[test]
fn a_text_is_differentiated_in_every_way() {
    Loss::new(PRODUCT).at(&[&[2.0, -3.0, 0.5][..], &[0.0, 4.0], &[0.0, 0.0], &[1.0]]).check_against(others).check();
}

#[test]
fn a_printed_derivative_is_read_back_and_runs_alike() {
    for way in Way::ALL {
        let original = Loss::new(PRODUCT).derivative(way);
        let printer = Printer::new(&original.module.program, &original.module.lines);
        let text = printer.program() + &printer.generated(&original.generated);
        let module = parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        let find = |id| {
            let name = format!("{}#{}", original.generated.functions[id].name, zymase_core::ir::FuncId::as_u32(id));
            module.generated_function(&name).unwrap()
        };
        let (entry, rest, generated) = (find(original.entry), original.rest.map(find), module.generated.clone());
        let expected = original.gradient(POINT).unwrap().0;
        let copy = Derivative { module, generated, entry, rest, ..original };
        assert_eq!(copy.gradient(POINT).unwrap().0, expected, "{way:?}");
    }
}

#[test]
fn each_pass_that_runs_can_be_printed() {
    let printed = Derivative::new(&Loss::new(PRODUCT), Way::BATCH, &Pass::ALL).printed;
    let headings: Vec<&str> = printed.lines().filter_map(|line| line.strip_prefix("; after ")).collect();
    assert_eq!(headings, ["lift", "analysis", "linearize", "transpose", "fast-math", "batch"]);
}

#[test]
fn rare_attributes_and_constants_survive_printing() {
    let text = r#"program[stops_at_refusal]
type[size=16 fields=[(offset:0,stride:8,count:2,holds:Float(64))]]
rule[arity=1 reverse=(3,4)]
global @global0[kind=Constant([(0,0,8)]) named_by=AnyFile]

fn @"a name; with [marks]"[kind=Fork(Team(synchronises:true)) inactive](%v0: ptr) -> f32 {
    %v2: i32 = known[carries=Text(sink:0) sends=File threads=Lock(waits:true)] @"a \"text\"\n" &@global0-8 unwind block1()
    unknown[carries=Anything(Thread(outlives_call:true)) may_unwind guard=Replaced] @spawn 0x7ff8000000000001:f64, -1:i8
    push[tape=None channel=3] 0.1:f32, -0.0, inf, undef:i128, true, null
    switch[cases=[7]] %v2, block1(), block1()
block1()[hint=NoVectors]:
    return 1e-45:f32
}

"#;
    let print = |text: &str| {
        let module = parse(text).unwrap_or_else(|error| panic!("{error}"));
        Printer::new(&module.program, &module.lines).program()
    };
    assert_eq!(print(text), text);
}

#[test]
fn a_mistake_in_a_text_is_named_with_its_line() {
    for (line, cause) in [
        ("%y = fmul %x, %z", "%z is not defined above"),
        ("%x = fneg %x", "%x is defined twice"),
        ("%y = times %x, %x", "`times` is no operation"),
        ("%y = fmul[quick] %x, %x", "`quick` is no attribute of this"),
        ("%y = load null", "%y needs a type"),
        ("%y: f65 = fneg %x", "`f65` is no type"),
        ("%y = fneg 1.5:i32", "`1.5` is no operand"),
        ("%y = fneg %x %x", "expected the end of the line at `%x`"),
        ("call @missing", "there is no function @missing"),
        ("jump nowhere", "there is no block nowhere"),
        ("known @f \"open", "a string does not end"),
        ("store[align=8", "expected `]`"),
    ] {
        let error = parse(&format!("fn @f(%x: f64) {{\n{line}\nreturn\n}}")).err().unwrap();
        assert_eq!((error.line, &*error.cause), (2, cause));
    }
}

#[test]
fn the_verifier_finds_each_kind_of_fault() {
    for (body, fault) in [
        ("%y = fadd %x, 1\nreturn %y", "takes [F64, Int(64)] to [F64]"),
        ("return 1", "returns the wrong types"),
        ("jump next(1)\nnext(%y: f64):\nreturn %y", "has the wrong arguments"),
        ("branch 1, a, a\na:\nreturn %x", "has the wrong operands or edges"),
        ("branch %c, a, b\na:\n%y = fneg %x\njump b\nb:\nreturn %y", "before it is defined"),
        ("branch %c, a, b\na:\nreturn %x\nb:\nreturn %x", "returns, and so does another"),
        ("jump a\na:\n%y = fneg %x\nbranch %c, a, b\nb:\nreturn %y", "must leave its loop as the argument of an edge"),
        ("%y: f64 = call @f %c, %x\nreturn %y", "does not fit the signature of f"),
    ] {
        let mut module = parse(&format!("fn @f(%x: f64, %c: i1) -> f64 {{\n{body}\n}}")).unwrap();
        module.program.functions.values_mut().for_each(normalize);
        let found = verify::input(&module.program).unwrap_err();
        assert!(found.contains(fault), "{body}: {found}");
    }
}
