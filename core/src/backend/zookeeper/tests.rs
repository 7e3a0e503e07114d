use percent_encoding::percent_decode_str;
use proptest::prelude::*;

use super::layout::{self, Node};
use super::queue::{self, Obstacle};
use super::settings;
use crate::backend::Mode::{self, Exclusive, Permit, Shared};
use crate::properties::{check, fuzz, mutated_text, number};

/// The nodes of claims that arrive in this order, twins and all.
fn children(modes: &[Mode]) -> Vec<String> {
    let nodes = modes.iter().enumerate().flat_map(|(claim, mode)| {
        let stem = layout::stem(7, claim as u64, *mode);
        layout::markers(*mode, true, true).iter().map(move |marker| format!("{stem}{marker}"))
    });
    nodes.enumerate().map(|(sequence, node)| format!("{node}{sequence:010}")).collect()
}

#[test]
fn every_name_has_a_folder_of_its_own() {
    check("(/|\\.|%|dlock|a|é|🔒|\n|lock-0000000001){1,6}", |name| {
        let (folder, public) = layout::folder("/app", &name);
        assert!(layout::is_path(&folder));
        assert_eq!(layout::name(&folder["/app".len()..]).as_ref(), Some(&name));
        match folder.strip_prefix("/app/dlock/") {
            Some(node) => assert!(
                !public
                    && !node.contains('/')
                    && percent_decode_str(node).decode_utf8_lossy() == name
            ),
            None => assert!(public && folder == format!("/app{name}") && name != "/dlock"),
        }
    });
}

#[test]
fn other_libraries_nodes_are_claims_and_other_children_are_not() {
    for (name, expected) in [
        ("_c_0b9f2d6e-1c1e-4c57-8d0c-5a1f0f6f3b11-lock-0000000012", Some((Exclusive, 12))),
        ("_c_0b9f2d6e-1c1e-4c57-8d0c-5a1f0f6f3b11-__READ__0000000003", Some((Shared, 3))),
        ("_c_0b9f2d6e-1c1e-4c57-8d0c-5a1f0f6f3b11-__WRIT__2147483647", Some((Exclusive, i32::MAX))),
        ("0b9f2d6e1c1e4c578d0c5a1f0f6f3b11__lock__-2147483648", Some((Exclusive, i32::MIN))),
        ("0b9f2d6e1c1e4c578d0c5a1f0f6f3b11__rlock__-000000005", Some((Shared, -5))),
        ("lock--2147483647", Some((Exclusive, -i32::MAX))),
        ("order-0000000012", None),
        ("lock-12", None),
        ("éééééé", None),
    ] {
        assert_eq!(
            Node::parse(name).unwrap().map(|node| (node.mode, node.sequence)),
            expected,
            "{name}"
        );
    }
}

#[test]
fn an_ensemble_is_judged_by_its_voters() {
    let judge = |roles: &[&str]| {
        let lines = roles.iter().map(|role| format!("server.1=zk:2888:3888:{role};0.0.0.0:2181\n"));
        settings::replication(&(lines.collect::<String>() + "version=0")).advice.is_none()
    };
    assert!(!judge(&[]));
    assert!(!judge(&["participant", "participant", "observer"]));
    assert!(judge(&["participant"; 3]));
}

#[test]
fn a_flag_makes_its_own_claim_shared_and_is_no_claim() {
    let mut children = children(&[Exclusive; 12]);
    children.extend([layout::flag(7, 1), layout::flag(8, 2), layout::flag(7, 99)]);
    let queue = queue::claims(&children).unwrap();
    let shared = queue.iter().filter(|node| node.mode == Shared).map(|node| node.claim);
    assert_eq!((queue.len(), shared.collect()), (12, vec![Some(1)]));
}

#[test]
fn a_waiter_is_granted_only_after_what_it_watches_has_changed() {
    let mode = prop_oneof![Just(Exclusive), Just(Shared), Just(Permit(2)), Just(Permit(2))];
    check(prop::collection::vec((mode, any::<bool>()), 1..9), |claims| {
        let (modes, stays): (Vec<_>, Vec<_>) = claims.into_iter().unzip();
        let mut children = children(&modes);
        children.reverse();
        let mut queue = queue::claims(&children).unwrap();
        assert_eq!(queue.iter().map(|node| node.mode).collect::<Vec<_>>(), modes);

        let mode = queue.pop().unwrap().mode;
        let Some(obstacle) = queue::obstacle(&queue, mode) else { return };
        queue.retain(|node| stays[node.claim.unwrap() as usize]);
        let at = |name: &String| queue.iter().position(|node| node.name == name);
        let woken = match &obstacle {
            Obstacle::Node(node) => at(node).is_none(),
            Obstacle::Turn(node) => {
                at(node).is_none_or(|at| queue::obstacle(&queue[..at], mode).is_none())
            }
            Obstacle::Permits => queue.len() + 1 < modes.len(),
        };
        assert!(woken || queue::obstacle(&queue, mode).is_some());
    });
}

fn mode() -> impl Strategy<Value = Mode> {
    prop_oneof![Just(Exclusive), Just(Shared), (1..4_u32).prop_map(Permit)]
}

#[test]
fn no_two_paths_are_read_as_one_name() {
    let paths = "(/|\\.|%|%2F|dlock|a|é){1,5}".prop_map(|name| layout::folder("", &name).0);
    fuzz(mutated_text(paths), |path| {
        let Some(name) = layout::name(&path) else { return };
        assert_eq!(layout::folder("", &name).0, path);
        assert!(layout::is_path(&path) && layout::is_path(&layout::cell("", &name)));
    });
}

#[test]
fn a_node_is_read_as_it_was_named() {
    fuzz((any::<u128>(), number(), mode(), number()), |(member, claim, mode, sequence)| {
        let (stem, sequence) = (layout::stem(member, claim, mode), sequence as i32);
        for (at, marker) in layout::markers(mode, true, true).iter().enumerate() {
            let name = &format!("{stem}{marker}{sequence:010}");
            let node = Node { name, mode, sequence, claim: Some(claim), is_twin: at > 0 };
            assert_eq!(Node::parse(name).unwrap(), Some(node));
        }
        assert_eq!(layout::flagged(&layout::flag(member, claim)).map(|it| it.1), Some(claim));
    });
}

#[test]
fn any_children_make_a_queue_or_are_of_a_newer_format() {
    let child = (mode(), 0..4_usize).prop_map(|(mode, at)| {
        children(&[mode]).get(at).cloned().unwrap_or_else(|| layout::flag(7, 0))
    });
    fuzz((prop::collection::vec(mutated_text(child), 0..4), mode()), |(children, mode)| {
        match queue::claims(&children) {
            Ok(queue) => drop(queue::obstacle(&queue, mode)),
            Err(error) => assert_eq!(error.kind(), crate::ErrorKind::Unsupported),
        }
    });
}
