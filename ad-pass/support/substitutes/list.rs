//! The links of libstdc++'s `std::list`: a ring through a header node.

#[repr(C)]
struct Node {
    next: *mut Node,
    previous: *mut Node,
}

unsafe fn join(first: *mut Node, second: *mut Node) {
    unsafe { ((*first).next, (*second).previous) = (second, first) };
}

#[unsafe(export_name = "zymase_substitute__ZNSt8__detail15_List_node_base7_M_hookEPS0_")]
unsafe extern "C" fn insert(node: *mut Node, before: *mut Node) {
    unsafe {
        join((*before).previous, node);
        join(node, before);
    }
}

#[unsafe(export_name = "zymase_substitute__ZNSt8__detail15_List_node_base9_M_unhookEv")]
unsafe extern "C" fn remove(node: *mut Node) {
    unsafe { join((*node).previous, (*node).next) }
}

/// Moves the nodes from `first` up to `end`.
#[unsafe(export_name = "zymase_substitute__ZNSt8__detail15_List_node_base11_M_transferEPS0_S1_")]
unsafe extern "C" fn transfer(before: *mut Node, first: *mut Node, end: *mut Node) {
    if before != end {
        unsafe {
            let last = (*end).previous;
            join((*first).previous, end);
            join((*before).previous, first);
            join(last, before);
        }
    }
}

#[unsafe(export_name = "zymase_substitute__ZNSt8__detail15_List_node_base10_M_reverseEv")]
unsafe extern "C" fn reverse(header: *mut Node) {
    let mut node = header;
    loop {
        unsafe {
            let next = (*node).next;
            ((*node).next, (*node).previous) = ((*node).previous, next);
            node = next;
        }
        if node == header {
            return;
        }
    }
}

#[unsafe(export_name = "zymase_substitute__ZNSt8__detail15_List_node_base4swapERS0_S1_")]
unsafe extern "C" fn swap(a: *mut Node, b: *mut Node) {
    unsafe fn adopt(header: *mut Node, old_header: *mut Node, first: *mut Node, last: *mut Node) {
        unsafe {
            join(header, if first == old_header { header } else { first });
            join(if first == old_header { header } else { last }, header);
        }
    }
    unsafe {
        let (first, last) = ((*a).next, (*a).previous);
        adopt(a, b, (*b).next, (*b).previous);
        adopt(b, a, first, last);
    }
}
