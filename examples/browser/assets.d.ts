/** Vite gives the address of a file that is imported this way. */
declare module '*?url' {
  const url: string;
  export default url;
}
