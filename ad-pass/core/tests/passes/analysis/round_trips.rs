//! An active value that leaves as text, by a file or to another thread must not come back as a constant.

use crate::harness::*;

/// Formats `value` if the first entry is above one, and then parses some text.
fn formatting(value: &str) -> Loss {
    Loss::new(&format!(
        "
        def @parse(text: *i8) -> f64 {{ return 4.0 }}
        text = stack[size=32]():*i8
        if x[0] > 1.0 {{ known[carries=Text(sink:0)] @format(text, {value}) }}
        parsed = known[parses] @parse(text) ; blamed
        return parsed * x[1]"
    ))
}

const UNSENT: [[f64; 2]; 2] = [[0.5, 3.0], [0.0, 0.0]];
const SENT: [[f64; 2]; 1] = [[1.5, 3.0]];

#[test]
fn text_of_constants_may_be_parsed() {
    assert_eq!(formatting("4.0").check().varies("parsed"), [false]);
}

#[test]
fn parsing_is_refused_once_an_active_value_has_become_text() {
    let loss = formatting("x[0]").at(&UNSENT).check().at(&SENT).check_refused("the text of an active float");
    assert_eq!(loss.varies("parsed"), [true]);
}

#[test]
fn a_digit_of_an_active_value_is_refused_and_its_other_characters_are_not() {
    let using = |character: &str| {
        Loss::new(&format!(
            "
            def @format(text: *i8, v: f64) {{ text[0] = 51 }}
            text = stack():*i8
            known[carries=Text(sink:0)] @format(text, x[0])
            return x[1] * ({character}) as f64 ; blamed"
        ))
    };
    using("(text[0] == 45) as i64 + 2").check();
    using("text[0] as i64 - 48").at(&SENT).check_refused("the text of an active float");
}

#[test]
fn a_read_is_refused_only_after_a_write_to_the_same_medium() {
    let writing_to = |medium: &str| {
        Loss::new(&format!(
            "
            def @read() -> f64 {{ return 4.0 }}
            if x[0] > 1.0 {{ known[carries=Text(sink:None) sends={medium}] @write(x[0]) }}
            return known[receives=File] @read() * x[1] ; blamed"
        ))
    };
    writing_to("Terminal").check();
    writing_to("File").at(&UNSENT).check().at(&SENT).check_refused("`read` may read back an active value");
}

#[test]
fn what_another_thread_leaves_under_a_lock_may_be_its_answer() {
    let sharing = |shown: &str, read: &str| {
        Loss::new(&format!(
            "
            global @mailbox
            def @lock(mailbox: *f64) {{ mailbox[2] = 4.0 }}
            mailbox = &@mailbox
            known[locks] @lock(mailbox)
            mailbox[1] = {shown}
            known[locks] @lock(mailbox)
            return {read} * x[1] ; blamed"
        ))
    };
    sharing("2.0", "mailbox[2]").check();
    sharing("x[0]", "mailbox[1]").check();
    sharing("x[0]", "mailbox[2]").at(&SENT).check_refused("may be another thread's answer");
}
