//! Recursive values with far more levels than the thread's stack has room for.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::{iter, mem, thread};

use zymase::{Differentiable, grad, grad_into, jvp, set_flat, to_flat, zeros_like};
use zymase_tests::assert_panics;

const LENGTH: usize = 40_000;

#[derive(Clone, Differentiable)]
struct Node {
    value: f64,
    next: Link,
}

#[derive(Clone, Differentiable)]
enum Link {
    End,
    Boxed(Box<Node>),
    Counted(Rc<Node>),
    Listed(Vec<Node>),
    Mapped(BTreeMap<u8, Node>),
}

impl Node {
    fn next(&self) -> Option<&Self> {
        match &self.next {
            Link::End => None,
            Link::Boxed(next) => Some(next),
            Link::Counted(next) => Some(next),
            Link::Listed(next) => next.first(),
            Link::Mapped(next) => next.get(&0),
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let mut link = mem::replace(&mut self.next, Link::End);
        while let Some(mut node) = match link {
            Link::End => None,
            Link::Boxed(next) => Some(*next),
            Link::Counted(next) => Rc::into_inner(next),
            Link::Listed(mut next) => next.pop(),
            Link::Mapped(mut next) => next.remove(&0),
        } {
            link = mem::replace(&mut node.next, Link::End);
        }
    }
}

/// The values count up from zero.
fn list(length: usize) -> Node {
    (0..length - 1).rev().fold(Node { value: (length - 1) as f64, next: Link::End }, |next, index| {
        let next = match index % 4 {
            0 => Link::Boxed(Box::new(next)),
            1 => Link::Counted(Rc::new(next)),
            2 => Link::Listed(vec![next]),
            _ => Link::Mapped([(0, next)].into()),
        };
        Node { value: index as f64, next }
    })
}

fn squares(list: &Node) -> f64 {
    iter::successors(Some(list), |node| node.next()).map(|node| node.value * node.value).sum()
}

fn on_a_small_stack(test: fn()) {
    thread::Builder::new().stack_size(128 << 10).spawn(test).unwrap().join().unwrap();
}

#[test]
fn a_long_list_through_every_kind_of_pointer() {
    on_a_small_stack(|| {
        let (x, expected) = (list(LENGTH), (0..LENGTH).map(|index| 2.0 * index as f64).collect::<Vec<_>>());
        assert!(to_flat(&grad(squares, &x)) == expected);
        let mut direction = zeros_like(&x);
        set_flat(&mut direction, &vec![1.0; LENGTH]);
        assert_eq!(jvp(squares, &x, &direction).1, expected.iter().sum::<f64>());
        assert_panics(" ... ", || grad_into(squares, &x, &mut list(LENGTH - 1)));
    });
}

#[test]
fn a_long_list_as_the_result() {
    #[derive(Differentiable)]
    struct Chain(f64, Option<Box<Chain>>);
    on_a_small_stack(|| {
        let multiples = |&x: &f64| (1..LENGTH).fold(Chain(0.0, None), |next, k| Chain(x * k as f64, Some(next.into())));
        let (y, dy) = jvp(multiples, &2.0, &1.0);
        assert!(to_flat(&dy).into_iter().rev().eq((0..LENGTH).map(|k| k as f64)));
        // Link by link, since the compiler's own drop is recursive.
        for mut rest in [y.1, dy.1] {
            while let Some(link) = rest {
                rest = link.1;
            }
        }
    });
}
