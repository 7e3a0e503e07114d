//! A name's queue, read off its folder's children, and what a claim in it must watch.

use super::layout::{self, Node};
use crate::Result;
use crate::backend::Mode;
use crate::backend::grant::admits;

/// The claims among `children`, in arrival order. Those whose sequence has overflowed come last,
/// and only their `czxid` can order them.
pub(super) fn claims(children: &[String]) -> Result<Vec<Node<'_>>> {
    let mut nodes = Vec::with_capacity(children.len());
    for child in children {
        nodes.extend(Node::parse(child)?.filter(|node| !node.is_twin));
    }
    for (stem, _) in children.iter().filter_map(|child| layout::flagged(child)) {
        for node in nodes.iter_mut().filter(|node| node.name.starts_with(stem)) {
            node.mode = Mode::Shared;
        }
    }
    nodes.sort_unstable_by_key(|node| if has_overflowed(node) { i32::MAX } else { node.sequence });
    Ok(nodes)
}

/// A folder's counter sticks at its highest value, and is seen to wrap while writes overlap.
pub(super) fn has_overflowed(node: &Node) -> bool {
    !(0..i32::MAX).contains(&node.sequence)
}

/// How many claims at the front of a queue with these modes are granted.
pub(super) fn holders(modes: impl Iterator<Item = Mode>) -> usize {
    let mut first = None;
    modes.enumerate().take_while(|&(at, mode)| admits(*first.get_or_insert(mode), at, mode)).count()
}

/// What has to happen before a waiter looks at its queue again.
#[derive(Debug, PartialEq)]
pub(super) enum Obstacle {
    /// This node goes, or rewrites its data to say that it has been downgraded.
    Node(String),
    /// This waiting permit goes, or rewrites its data to say that it has been granted.
    Turn(String),
    /// Any of the permits ahead goes.
    Permits,
}

/// `None` if a claim in `mode` is granted behind the claims `ahead`.
pub(super) fn obstacle(ahead: &[Node], mode: Mode) -> Option<Obstacle> {
    let last = ahead.last()?;
    if ahead.iter().all(|node| admits(node.mode, ahead.len(), mode)) {
        return None;
    }
    let unlike = ahead.iter().rposition(|node| node.mode != mode);
    let alike = ahead.len() - unlike.map_or(0, |at| at + 1);
    Some(match (mode, unlike) {
        (Mode::Permit(limit), _) if alike > limit as usize => Obstacle::Turn(last.name.into()),
        (Mode::Permit(_), None) => Obstacle::Permits,
        (Mode::Permit(_) | Mode::Shared, Some(at)) => Obstacle::Node(ahead[at].name.into()),
        _ => Obstacle::Node(last.name.into()),
    })
}
