//! LLVM's optimiser and code generator, set up as rustc sets them up.

use anyhow::{Context, Result, anyhow};
use inkwell::OptimizationLevel;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, FileType, RelocMode, Target, TargetMachine};
use zymase_pass::llvm::catch_errors;

pub struct Backend {
    machine: TargetMachine,
    vectorize: bool,
}

impl Backend {
    /// For the module's target. The processor and its features come from the attributes of each function.
    pub fn new(module: &Module<'_>, opt_level: u8) -> Result<Self> {
        Self::create(module, "", "", opt_level)
    }

    /// For a target whose processor is the same throughout a module.
    pub fn for_processor(module: &Module<'_>, processor: &str, features: &str) -> Result<Self> {
        Self::create(module, processor, features, 3)
    }

    fn create(module: &Module<'_>, processor: &str, features: &str, opt_level: u8) -> Result<Self> {
        let triple = module.get_triple();
        let level = match opt_level {
            0 => OptimizationLevel::None,
            1 => OptimizationLevel::Less,
            2 => OptimizationLevel::Default,
            _ => OptimizationLevel::Aggressive,
        };
        let machine = Target::from_triple(&triple)
            .ok()
            .and_then(|target| {
                target.create_target_machine(&triple, processor, features, level, RelocMode::PIC, CodeModel::Default)
            })
            .with_context(|| format!("the target {} is not supported", triple.as_str().to_string_lossy()))?;
        Ok(Self { machine, vectorize: opt_level >= 2 })
    }

    /// Gives a module that names no target, as hand-written ones often do, this machine's.
    pub fn default_to_host(module: &Module<'_>) -> Result<()> {
        if module.get_triple().as_str().is_empty() {
            module.set_triple(&TargetMachine::get_default_triple());
        }
        if module.get_data_layout().as_str().is_empty() {
            Self::adopt_layout(module)?;
        }
        Ok(())
    }

    /// Gives the module the data layout of its target.
    pub fn adopt_layout(module: &Module<'_>) -> Result<()> {
        module.set_data_layout(&Self::new(module, 0)?.machine.get_target_data().get_data_layout());
        Ok(())
    }

    pub fn run(&self, module: &Module<'_>, pipeline: &str) -> Result<()> {
        let options = PassBuilderOptions::create();
        options.set_loop_vectorization(self.vectorize);
        options.set_loop_slp_vectorization(self.vectorize);
        catch_errors(module, || module.run_passes(pipeline, &self.machine, options))?
            .map_err(|error| anyhow!("{}", error.to_string_lossy()))
    }

    pub fn object(&self, module: &Module<'_>) -> Result<Vec<u8>> {
        self.generate(module, FileType::Object)
    }

    pub fn assembly(&self, module: &Module<'_>) -> Result<Vec<u8>> {
        self.generate(module, FileType::Assembly)
    }

    fn generate(&self, module: &Module<'_>, kind: FileType) -> Result<Vec<u8>> {
        let buffer = catch_errors(module, || self.machine.write_to_memory_buffer(module, kind))?
            .map_err(|error| anyhow!("{}", error.to_string_lossy()))?;
        Ok(buffer.as_slice()[..buffer.get_size()].to_vec())
    }

    /// Bitcode with a ThinLTO summary. The C API's own writer leaves that out, and lld then inlines nothing across it.
    pub fn thin_bitcode(&self, module: &Module<'_>) -> Result<Vec<u8>> {
        self.run(module, "embed-bitcode<thinlto;emit-summary>")?;
        let embedded = module.get_global("llvm.embedded.object").and_then(|global| global.get_initializer());
        let bytes = embedded.and_then(|value| value.into_array_value().as_const_string().map(<[u8]>::to_vec));
        bytes.context("LLVM wrote no bitcode")
    }
}
