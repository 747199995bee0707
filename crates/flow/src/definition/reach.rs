//! Which nodes of a graph lead to which, without a walk through all of it for each question.

use std::collections::HashSet;
use std::ops::Range;

#[derive(Debug)]
pub(super) struct Reach {
    onward: Vec<Vec<usize>>,
    /// From a depth-first walk: a node leads to each whose range lies within its own.
    walked: Vec<Range<usize>>,
    /// The same for nodes that lead to each other. No edge leads to a lower one.
    rank: Vec<usize>,
}

impl Reach {
    /// `onward` has the ends of each node's edges.
    pub(super) fn new(onward: Vec<Vec<usize>>) -> Self {
        let (walked, left) = walk(&onward);
        Self { rank: ranks(&onward, &left), onward, walked }
    }

    /// By one edge or more, so a node leads to itself only in a loop.
    pub(super) fn leads(&self, from: usize, to: usize) -> bool {
        let (mut ahead, mut seen) = (self.onward[from].clone(), HashSet::new());
        while let Some(node) = ahead.pop() {
            let (rank, goal) = (self.rank[node], self.rank[to]);
            if rank == goal || self.walked[node].contains(&self.walked[to].start) {
                return true;
            }
            if rank < goal && seen.insert(node) {
                ahead.extend(&self.onward[node]);
            }
        }
        false
    }
}

/// For each node, the numbers of those entered from it on. And the nodes in the order they were left.
fn walk(onward: &[Vec<usize>]) -> (Vec<Range<usize>>, Vec<usize>) {
    let (mut walked, mut left, mut entered) = (vec![0..0; onward.len()], Vec::new(), 0);
    let mut ahead: Vec<_> = (0..onward.len()).rev().map(|node| (node, false)).collect();
    while let Some((node, is_leaving)) = ahead.pop() {
        if is_leaving {
            walked[node].end = entered;
            left.push(node);
        } else if walked[node].is_empty() {
            walked[node] = entered..entered + 1;
            entered += 1;
            ahead.push((node, true));
            ahead.extend(onward[node].iter().map(|&next| (next, false)));
        }
    }
    (walked, left)
}

/// The second pass of Kosaraju's algorithm.
fn ranks(onward: &[Vec<usize>], left: &[usize]) -> Vec<usize> {
    let mut backward = vec![Vec::new(); onward.len()];
    for (node, ends) in onward.iter().enumerate() {
        ends.iter().for_each(|&end| backward[end].push(node));
    }
    let mut ranks = vec![None; onward.len()];
    for (rank, &first) in left.iter().rev().enumerate() {
        let mut ahead = vec![first];
        while let Some(node) = ahead.pop() {
            if ranks[node].is_none() {
                ranks[node] = Some(rank);
                ahead.extend(&backward[node]);
            }
        }
    }
    ranks.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_following_every_edge() {
        const NODES: usize = 7;
        let mut random = fastrand::Rng::with_seed(12);
        for _ in 0..2000 {
            let edges = |_| Vec::from_iter((0..random.usize(..3)).map(|_| random.usize(..NODES)));
            let onward: Vec<_> = (0..NODES).map(edges).collect();
            let reach = Reach::new(onward.clone());
            for from in 0..NODES {
                let mut reached = HashSet::<usize>::from_iter(onward[from].clone());
                for _ in 0..NODES {
                    reached.extend(reached.clone().into_iter().flat_map(|node| &onward[node]));
                }
                let found = (0..NODES).filter(|&to| reach.leads(from, to));
                assert_eq!(HashSet::from_iter(found), reached, "from {from} in {onward:?}");
            }
        }
    }
}
