import { defineConfig } from 'vite';

export default defineConfig({
  base: './',
  server: { proxy: { '/v1': { target: 'http://127.0.0.1:8080', changeOrigin: false } } },
  build: {
    // The binary embeds these files by name.
    outDir: '../crates/cli/explorer',
    emptyOutDir: true,
    cssTarget: ['chrome123', 'firefox120', 'safari17.5'],
    modulePreload: false,
    chunkSizeWarningLimit: 1000,
    rolldownOptions: {
      output: {
        entryFileNames: 'explorer.js',
        assetFileNames: 'explorer[extname]',
        comments: { legal: true },
      },
      // React Query's "use client" means nothing without server rendering.
      checks: { moduleLevelDirective: false },
    },
  },
});
