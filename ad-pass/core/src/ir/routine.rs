//! The functions of `support/host/` that generated code calls.

macro_rules! routines {
    ($($name:ident $symbol:literal,)*) => {
        /// The functions of the support library, which documents them. Each also takes the context.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Routine { $($name,)* }

        impl Routine {
            pub const ALL: &[Routine] = &[$(Routine::$name,)*];

            pub fn symbol(self) -> &'static str {
                match self { $(Routine::$name => $symbol,)* }
            }
        }
    };
}

/// Gives a macro the name and the symbol of each routine.
#[macro_export]
macro_rules! for_all_routines {
    ($receiver:ident) => {
        $receiver! {
            Fail "zymase_fail",
            Raise "zymase_raise",
            FailIf "zymase_fail_if",
            NoteFragile "zymase_note_fragile",
            FailUnlessZero "zymase_fail_unless_zero",
            NoteArgument "zymase_note_argument",
            WarnIfArgument "zymase_warn_if_argument",
            NoteSent "zymase_note_sent",
            WasSent "zymase_was_sent",
            Publish "zymase_publish",
            Synchronise "zymase_synchronise",
            Remember "zymase_remember",
            IsAnswer "zymase_is_answer",
            Allocate "zymase_shadow_allocate",
            SizeOf "zymase_shadow_size",
            Scratch "zymase_scratch",
            Zeros "zymase_zeros",
            AllocateTransient "zymase_transient_allocate",
            Release "zymase_transient_release",
            AllocateCallerOwned "zymase_caller_owned_allocate",
            AllocateCallerOwnedWithHeader "zymase_caller_owned_allocate_with_header",
            ReleaseCallerOwned "zymase_caller_owned_release",
            SizeOfCallerOwned "zymase_caller_owned_size",
            FreeLater "zymase_free_later",
            Defer "zymase_defer",
            Undefer "zymase_undefer",
            Sink "zymase_sink",
            Peek "zymase_peek",
            FailIfChanged "zymase_fail_if_changed",
            CopyLocal "zymase_copy_local",
            Nudge "zymase_nudge",
            BeginProbes "zymase_probes_begin",
            LoadProbe "zymase_probe_load",
            StoreProbe "zymase_probe_store",
            ClearProbes "zymase_probes_clear",
            CopyProbes "zymase_probes_copy",
            ProbeRule "zymase_probe_rule",
            GatherProbes "zymase_probes_gather",
            ScatterProbes "zymase_probes_scatter",
            NewHandle "zymase_new_handle",
            ReadHandle "zymase_read_handle",
            NoteUnknown "zymase_note_unknown",
            FailIfUnknown "zymase_fail_if_unknown",
            AttachTape "zymase_attach_tape",
            InUse "zymase_in_use",
            HasWideVectors "zymase_has_wide_vectors",
            Mark "zymase_arena_mark",
            Rewind "zymase_arena_rewind",
            NoteRange "zymase_note_range",
            IsStripFull "zymase_is_strip_full",
            SetAside "zymase_set_aside",
            Collect "zymase_collect",
            SeedFor "zymase_seed_for",
            ApplyTotals "zymase_apply_totals",
            SpillClock "zymase_spill_clock",
            Spill "zymase_spill",
            SpillIfOwn "zymase_spill_if_own",
            PutBack "zymase_put_back",
            PutBackWithDigits "zymase_put_back_with_digits",
            AddWithDigits "zymase_add_with_digits",
            PutBackRange "zymase_put_back_range",
            PutBackPlaces "zymase_put_back_places",
            Trim "zymase_trim",
            SavedBytes "zymase_saved_bytes",
            Hindsight "zymase_hindsight",
            OverBudget "zymase_over_budget",
            NoteBlock "zymase_block_note",
            LeaveBlock "zymase_block_leave",
            LeaveLocal "zymase_block_leave_local",
            UntapedShadow "zymase_untaped_shadow",
            ReplayedShadow "zymase_replayed_shadow",
            ExtendLog "zymase_log_extend",
            ReadLog "zymase_log_read",
            BeginCheckpoint "zymase_checkpoint_begin",
            EndCheckpoint "zymase_checkpoint_end",
            BeginReplay "zymase_replay_begin",
            EndReplay "zymase_replay_end",
            DropCheckpoint "zymase_checkpoint_drop",
            Begin "zymase_begin",
            Slot "zymase_slot",
            Key "zymase_key",
            AttachSets "zymase_attach_sets",
            Join "zymase_join",
            BeginLoop "zymase_loop_begin",
            LoopForward "zymase_loop_forward",
            LoopTangent "zymase_loop_tangent",
            LoopAtOnce "zymase_loop_at_once",
            LoopReverse "zymase_loop_reverse",
            AddShared "zymase_add_shared",
            SharedSpan "zymase_shared_span",
            SameSpan "zymase_same_span",
            MoveToShared "zymase_move_to_shared",
        }
    };
}
for_all_routines!(routines);

impl Routine {
    /// Whether it returns a new block, given a size and an alignment.
    pub fn allocates(self) -> bool {
        use Routine::*;
        matches!(self, Allocate | AllocateTransient | AllocateCallerOwned | AllocateCallerOwnedWithHeader)
    }
}
