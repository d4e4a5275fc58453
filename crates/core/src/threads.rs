//! Work on several threads.

use std::{
    sync::{LazyLock, mpsc},
    thread,
};

/// How many threads can run at once.
pub static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// Does numbered tasks on several threads, never far ahead of `consume`, which gets them in order.
pub fn in_order<T: Send, R>(
    tasks: usize,
    threads: usize,
    task: impl Fn(usize) -> T + Sync,
    consume: impl FnOnce(&mut dyn Iterator<Item = T>) -> R,
) -> R {
    thread::scope(|scope| {
        // Thread `n` does every `threads`-th task from `n`, so taking from each in turn is in order.
        let outputs: Vec<_> = (0..threads)
            .map(|first| {
                let (sender, receiver) = mpsc::sync_channel(1);
                let mut own = (first..tasks).step_by(threads).map(&task);
                scope.spawn(move || own.try_for_each(|output| sender.send(output).ok()));
                receiver
            })
            .collect();
        consume(&mut outputs.iter().cycle().map_while(|output| output.recv().ok()).fuse())
    })
}
