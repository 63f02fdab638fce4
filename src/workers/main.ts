export default async function runAgent(): Promise<void> {}
