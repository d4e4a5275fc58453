import { defineConfig, type Plugin } from 'vite';

const LICENSES = 'licenses.md';

/** The libraries' licences must go wherever their code does, so the script ends with them. */
const appendLicenses: Plugin = {
  name: 'append-licenses',
  generateBundle: {
    order: 'post',
    handler(_, bundle) {
      const { 'explorer.js': script, [LICENSES]: licenses } = bundle;
      if (script?.type !== 'chunk' || licenses?.type !== 'asset') this.error('found no licences');
      script.code += `\n/*\n${licenses.source.toString().replaceAll('*/', '* /')}*/\n`;
      Reflect.deleteProperty(bundle, LICENSES);
    },
  },
};

export default defineConfig({
  base: './',
  plugins: [appendLicenses],
  server: { proxy: { '/v1': { target: 'http://127.0.0.1:8080', changeOrigin: false } } },
  build: {
    // The binary embeds these files by name.
    outDir: '../crates/cli/explorer',
    emptyOutDir: true,
    cssTarget: ['chrome123', 'firefox120', 'safari17.5'],
    modulePreload: false,
    license: { fileName: LICENSES },
    chunkSizeWarningLimit: 1000,
    rolldownOptions: {
      output: {
        entryFileNames: 'explorer.js',
        assetFileNames: 'explorer[extname]',
      },
      // React Query's "use client" means nothing without server rendering.
      checks: { moduleLevelDirective: false },
    },
  },
});
