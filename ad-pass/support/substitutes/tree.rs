//! The red-black tree behind libstdc++'s `std::map` and `std::set`.
//!
//! The header is a red node whose parent is the root, and whose children are the first and last nodes. The root's
//! parent is the header.

use core::ptr::null_mut;

const RED: u32 = 0;
const BLACK: u32 = 1;

#[repr(C)]
struct Node {
    colour: u32,
    parent: *mut Node,
    left: *mut Node,
    right: *mut Node,
}

unsafe fn child(node: *mut Node, right: bool) -> *mut Node {
    unsafe { if right { (*node).right } else { (*node).left } }
}

unsafe fn set_child(node: *mut Node, right: bool, child: *mut Node) {
    unsafe { if right { (*node).right = child } else { (*node).left = child } }
}

unsafe fn is_red(node: *mut Node) -> bool {
    !node.is_null() && unsafe { (*node).colour } == RED
}

unsafe fn outermost(mut node: *mut Node, right: bool) -> *mut Node {
    unsafe {
        while !child(node, right).is_null() {
            node = child(node, right);
        }
    }
    node
}

/// Hangs `new`, which may be null, where `old` hangs.
unsafe fn replace(header: *mut Node, old: *mut Node, new: *mut Node) {
    unsafe {
        let parent = (*old).parent;
        if parent == header {
            (*header).parent = new;
        } else {
            set_child(parent, (*parent).right == old, new);
        }
        if !new.is_null() {
            (*new).parent = parent;
        }
    }
}

unsafe fn adopt(parent: *mut Node, right: bool, node: *mut Node) {
    unsafe {
        set_child(parent, right, node);
        if !node.is_null() {
            (*node).parent = parent;
        }
    }
}

/// Moves `node` down to the given side.
unsafe fn rotate(header: *mut Node, node: *mut Node, right: bool) {
    unsafe {
        let riser = child(node, !right);
        adopt(node, !right, child(riser, right));
        replace(header, node, riser);
        adopt(riser, right, node);
    }
}

/// Only the header is red and its own grandparent.
unsafe fn is_header(node: *mut Node) -> bool {
    unsafe { (*node).colour == RED && (*(*node).parent).parent == node }
}

unsafe fn neighbour(mut node: *mut Node, right: bool) -> *mut Node {
    unsafe {
        if !right && is_header(node) {
            return (*node).right;
        }
        if !child(node, right).is_null() {
            return outermost(child(node, right), !right);
        }
        while !is_header((*node).parent) && child((*node).parent, right) == node {
            node = (*node).parent;
        }
        (*node).parent
    }
}

macro_rules! steps {
    ($($name:ident $symbol:literal $right:literal,)*) => {$(
        #[unsafe(export_name = $symbol)]
        unsafe extern "C" fn $name(node: *mut Node) -> *mut Node {
            unsafe { neighbour(node, $right) }
        }
    )*};
}

steps! {
    next "zymase_substitute__ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base" true,
    next_const "zymase_substitute__ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base" true,
    previous "zymase_substitute__ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base" false,
    previous_const "zymase_substitute__ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base" false,
}

#[unsafe(export_name = "zymase_substitute__ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_")]
unsafe extern "C" fn insert(is_left: bool, mut node: *mut Node, parent: *mut Node, header: *mut Node) {
    unsafe {
        ((*node).colour, (*node).parent, (*node).left, (*node).right) = (RED, parent, null_mut(), null_mut());
        if parent == header {
            ((*header).parent, (*header).left, (*header).right) = (node, node, node);
        } else {
            set_child(parent, !is_left, node);
            if child(header, !is_left) == parent {
                set_child(header, !is_left, node);
            }
        }
        while node != (*header).parent && is_red((*node).parent) {
            let (mut parent, grandparent) = ((*node).parent, (*(*node).parent).parent);
            let side = (*grandparent).right == parent;
            let uncle = child(grandparent, !side);
            (*grandparent).colour = RED;
            if is_red(uncle) {
                ((*parent).colour, (*uncle).colour, node) = (BLACK, BLACK, grandparent);
                continue;
            }
            if child(parent, !side) == node {
                rotate(header, parent, side);
                parent = node;
            }
            (*parent).colour = BLACK;
            rotate(header, grandparent, !side);
            break;
        }
        (*(*header).parent).colour = BLACK;
    }
}

/// Returns the node, for the caller to free.
#[unsafe(export_name = "zymase_substitute__ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_")]
unsafe extern "C" fn remove(node: *mut Node, header: *mut Node) -> *mut Node {
    unsafe {
        let (left, right) = ((*node).left, (*node).right);
        // The node that leaves its place has at most one child.
        let moved = if left.is_null() || right.is_null() { node } else { outermost(right, false) };
        let (orphan, colour) = (child(moved, (*moved).left.is_null()), (*moved).colour);
        let parent = if (*moved).parent == node && moved != node { moved } else { (*moved).parent };
        replace(header, moved, orphan);
        if moved != node {
            adopt(moved, false, (*node).left);
            adopt(moved, true, (*node).right);
            replace(header, node, moved);
            (*moved).colour = (*node).colour;
        }
        if colour == BLACK {
            restore_black_height(header, parent, orphan);
        }
        let root = (*header).parent;
        if (*header).left == node {
            (*header).left = if root.is_null() { header } else { outermost(root, false) };
        }
        if (*header).right == node {
            (*header).right = if root.is_null() { header } else { outermost(root, true) };
        }
    }
    node
}

/// The paths through `short`, a child of `parent` that may be null, lack one black node.
unsafe fn restore_black_height(header: *mut Node, mut parent: *mut Node, mut short: *mut Node) {
    unsafe {
        while parent != header && !is_red(short) {
            let side = (*parent).left != short;
            if is_red(child(parent, !side)) {
                ((*child(parent, !side)).colour, (*parent).colour) = (BLACK, RED);
                rotate(header, parent, side);
            }
            let mut sibling = child(parent, !side);
            if !is_red((*sibling).left) && !is_red((*sibling).right) {
                ((*sibling).colour, short, parent) = (RED, parent, (*parent).parent);
                continue;
            }
            if !is_red(child(sibling, !side)) {
                rotate(header, sibling, !side);
                sibling = child(parent, !side);
            }
            (*sibling).colour = (*parent).colour;
            ((*parent).colour, (*child(sibling, !side)).colour) = (BLACK, BLACK);
            return rotate(header, parent, side);
        }
        if !short.is_null() {
            (*short).colour = BLACK;
        }
    }
}
