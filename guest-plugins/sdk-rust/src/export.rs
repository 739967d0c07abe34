//! Turns a plugin's type into a component's exports.

use std::cell::OnceCell;
use std::marker::PhantomData;
use std::thread::LocalKey;

use crate::Plugin;
use crate::bindings::base::exports::scoria::plugin::lifecycle::{Description, Guest, Settings};
use crate::plugin::Instance;

/// Makes a type the crate's plugin, and exports the named families of hooks.
///
/// `export!(Cheapest: Filter, Score)` exports `filter` and `score`. The plugin's name and version
/// are those of the crate.
#[macro_export]
macro_rules! export {
    ($plugin:ty: $($family:ident),+ $(,)?) => {
        const _: () = {
            impl $crate::__private::Exported for $plugin {
                const NAME: &str = env!("CARGO_PKG_NAME");
                const VERSION: &str = env!("CARGO_PKG_VERSION");

                fn slot() -> &'static ::std::thread::LocalKey<$crate::__private::Slot<Self>> {
                    ::std::thread_local! {
                        static SLOT: $crate::__private::Slot<$plugin> = const { ::std::cell::OnceCell::new() };
                    }
                    &SLOT
                }
            }

            // A family that is named but not implemented fails a native build too.
            const fn implements<P: $($crate::$family +)+>() {}
            implements::<$plugin>();

            #[cfg(target_family = "wasm")]
            const _: () = {
                type ScoriaExports = $crate::__private::Exports<$plugin>;
                $crate::__private::base::export!(ScoriaExports with_types_in $crate::__private::base);
                $($crate::__private::$family::export!(ScoriaExports with_types_in $crate::__private::$family);)+
            };
        };
    };
}

/// Where the configured plugin lives.
pub type Slot<P> = OnceCell<Instance<P>>;

/// The plugin that [`export!`] was given.
pub trait Exported: Plugin {
    /// Its crate's name.
    const NAME: &str;
    /// Its crate's version.
    const VERSION: &str;
    /// Its storage.
    fn slot() -> &'static LocalKey<Slot<Self>>;
}

/// Implements the generated trait of each family that `P` implements.
pub struct Exports<P>(PhantomData<P>);

impl<P: Exported> Exports<P> {
    #[inline]
    pub(crate) fn with<T>(hook: impl FnOnce(&Instance<P>) -> T) -> T {
        P::slot().with(|slot| {
            hook(slot.get().expect("the host configures a plugin before it calls a hook"))
        })
    }
}

impl<P: Exported> Guest for Exports<P> {
    fn configure(settings: Settings) -> Result<Description, String> {
        let (instance, notes) = Instance::configure(&settings.arguments, settings.hierarchy)?;
        P::slot()
            .with(|slot| slot.set(instance).map_err(|_| "the plugin is configured already"))?;
        Ok(Description { name: P::NAME.into(), version: P::VERSION.into(), notes })
    }
}
